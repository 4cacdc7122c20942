"""Segmentation masks as class ids, never as brightness."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tfx_vision.errors import BadItem
from tfx_vision.media.depth import decode_deep_colour, is_deep_colour
from tfx_vision.media.geometry import Array
from tfx_vision.media.images import (
    decode_all_rows,
    is_lossy,
    is_plain_png,
    open_image,
    orientation_of,
    require_all_rows,
)

_PGM_HEADER = re.compile(rb"P[25](?:(?:\s|#[^\n]*\n)+(\d+)){3}")


@dataclass(frozen=True)
class MaskFile:
    """uint8 or uint16 ids. `original` is the source's bytes if they are a grey PNG of these."""

    ids: Array
    original: bytes | None = None
    palette: Sequence[int] = ()
    """Each id's colour as 0xRRGGBB, if the file has them."""


def decode_mask(data: bytes, colours: Mapping[int, int]) -> MaskFile:
    """Reads ids from a grey, palette, 1-bit or RGB file. `colours` maps 0xRRGGBB to an id."""
    with open_image(data) as image:
        if is_lossy(image, data):
            raise BadItem(
                "is a JPEG or the like, which blurs class ids at every edge; export masks as PNG"
            )
        is_png = image.format == "PNG"
        depth = data[24] if is_png else 8
        highest = int(stated[1]) if (stated := _PGM_HEADER.match(data)) else 2**depth - 1
        # The usual mask, whose black last row would have it decoded twice below. With a colour
        # profile or the like, libpng may print warnings.
        if image.mode == "L" and not image.info and is_plain_png(image, data):
            return MaskFile(decode_all_rows(data, cv2.IMREAD_GRAYSCALE), data)
        values = np.asarray(image.convert("RGB") if colours and image.mode == "P" else image)
        mode, turn = image.mode, orientation_of(image)
        palette = np.reshape(image.getpalette() or [], (-1, 3)).astype(int) @ [1 << 16, 1 << 8, 1]
        deep = decode_deep_colour(image, data) if is_deep_colour(image, data) else None
    require_all_rows(values, data)
    if mode in ("LA", "RGBA") and np.ptp(values[..., -1]) and not np.ptp(values[..., :-1]):
        raise BadItem("has its shapes in its transparency alone; save that channel as a grey PNG")
    if deep is not None:
        values = deep
    elif mode == "LA":
        values = values[..., 0]
    elif (mode == "L" and highest < 255) or (stated and highest > 255):
        # Pillow stretches 2 and 4 bits, and a PGM's range, to all of 8 or 16 bits.
        values = np.rint(values * (highest / (255 if mode == "L" else 65_535))).astype(np.int32)
    ids = _ids_of_colours(values[..., :3], colours) if values.ndim == 3 else values
    plain = is_png and values.ndim == 2 and mode in ("L", "I;16") and depth >= 8 and not any(turn)
    narrow = _narrowest(ids)
    original = data if plain and narrow.dtype == ids.dtype else None
    return MaskFile(turn.apply(narrow), original, palette.tolist())


def _narrowest(ids: Array) -> Array:
    if ids.dtype == np.uint8:
        return ids
    if not (ids.min() >= 0 and ids.max() <= 65_535 and (ids == ids.astype(np.uint16)).all()):
        raise BadItem("holds values that are not whole ids in 0..65535; export class ids")
    return ids.astype(np.uint8 if ids.max() <= 255 else np.uint16)


def _ids_of_colours(rgb: Array, colours: Mapping[int, int]) -> Array:
    red, green, blue = rgb[..., 0], rgb[..., 1], rgb[..., 2]
    if not colours and (red == green).all() and (red == blue).all():
        return red.copy()
    packed = red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue
    known = np.array(sorted(colours) or [-1])
    places = np.searchsorted(known, packed).clip(max=len(known) - 1)
    if (unknown := np.unique(packed[known[places] != packed])).size:
        listed = ", ".join(
            f"{colour:06x} {(colour >> 16, colour >> 8 & 255, colour & 255)}"
            for colour in unknown[:12].tolist()
        )
        more = f" and {unknown.size - 12} more" if unknown.size > 12 else ""
        raise BadItem(
            f"is an RGB mask with colours that have no class id: {listed}{more}; "
            f"give each an id, as in --color-table {unknown[0]:06x}=0,..."
        )
    return np.array([colours[colour] for colour in known.tolist()], np.uint16)[places]


def map_ids(ids: Array, mapping: Mapping[int, int], void: int) -> Array:
    """Ids that the mapping lacks become void."""
    table = np.full(65_536, void, np.min_scalar_type(max(void, *mapping.values())))
    table[list(mapping)] = list(mapping.values())
    return cv2.LUT(ids, table[:256]) if ids.dtype == table.dtype == np.uint8 else table[ids]


def count_ids(ids: Array) -> dict[int, int]:
    # Masks are long runs of one id, so counting runs is many times faster than counting pixels.
    flat = ids.ravel()
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    counts = np.bincount(flat[starts], np.diff(starts, append=flat.size))
    return {int(class_id): int(counts[class_id]) for class_id in np.flatnonzero(counts)}


def has_grey_areas(ids: Array) -> bool:
    """Whether the values other than 0 and 255 fill areas, as classes do and soft edges do not."""
    inner = ids[:-1, :-1]
    grey = (inner != 0) & (inner != 255)
    flat = grey & (inner == ids[1:, :-1]) & (inner == ids[:-1, 1:])
    return bool(2 * np.count_nonzero(flat) > np.count_nonzero(grey))
