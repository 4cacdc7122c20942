"""What a folder of masks means by its values, from a sample of them."""

import contextlib
from collections.abc import Iterator, Sequence

from tfx_vision.conversion.converter import blaming
from tfx_vision.conversion.pictures import read_source
from tfx_vision.conversion.threads import ordered_map
from tfx_vision.errors import BadItem, DataError
from tfx_vision.layouts.base import Item
from tfx_vision.machine import usable_cores
from tfx_vision.media.masks import MaskFile, count_ids, decode_mask, has_grey_areas
from tfx_vision.storage import File

BLACK_AND_WHITE = {0: 0, 255: 1, 65_535: 1}
SOFT_EDGED = {level: level // 128 for level in range(256)}

_PROBED_MASKS, _PROBED_PALETTES = 256, 32
# Each thread holds two masks.
_MOST_THREADS = 4
# Fewer levels along thin lines may be classes, such as cracks or lane markings.
_LEAST_GREYS = 8
_ONES, _WHITES = frozenset({1}), frozenset({255})
_GREYS = [0x010101 * level for level in range(256)]


def _spread(items: Sequence[Item], most: int) -> Iterator[tuple[str, MaskFile]]:
    files = [item.annotations[0] for item in items if item.annotations]
    sample = files[:: -(-len(files) // most) or 1]
    return filter(None, ordered_map(_decoded, sample, min(usable_cores(), _MOST_THREADS)))


def _decoded(file: File) -> tuple[str, MaskFile] | None:
    with contextlib.suppress(BadItem), blaming(file.path):
        return file.path, decode_mask(read_source(file), {})
    return None


def probe_ids(items: Sequence[Item]) -> tuple[set[int], dict[int, int]]:
    """Some of the ids, and the label map to use if the masks are black and white pictures."""
    ids: set[int] = set()
    kinds: dict[frozenset[int], str] = {}
    for path, mask in _spread(items, _PROBED_MASKS):
        ids |= (own := frozenset(count_ids(mask.ids)))
        kinds.setdefault(own - {0}, path)
        if all(len(kind) < 2 for kind in kinds) and ids <= {1, *BLACK_AND_WHITE}:
            continue
        if max(ids) > 255 or (ids - {0, 255} and has_grey_areas(mask.ids)):
            return ids, {}
        if len(greys := ids - {0, 255}) >= _LEAST_GREYS and 255 in ids and max(greys) > 128:
            return ids, SOFT_EDGED
    if kinds.keys() - {frozenset()} == {_ONES, _WHITES}:
        raise DataError(
            f"{kinds[_ONES]} marks pixels with 1, and {kinds[_WHITES]} with 255. Add --label-map "
            "0=0,1=1,255=1 if both are the class, or --void-label 255 if 255 means unlabelled."
        )
    return ids, BLACK_AND_WHITE if ids - {0} and ids <= BLACK_AND_WHITE.keys() else {}


def require_one_palette(items: Sequence[Item]) -> None:
    """An optimiser such as pngquant numbers each file's colours anew."""
    seen: dict[int, tuple[int, str, Sequence[int]]] = {}
    for path, mask in _spread(items, _PROBED_PALETTES):
        palette = mask.palette or _GREYS
        used = {palette[i]: i for i in count_ids(mask.ids) if i < len(palette)}
        for colour, class_id in used.items():
            other_id, other, theirs = seen.setdefault(colour, (class_id, path, palette))
            # A palette that repeats a colour is not what tells its classes apart.
            if colour not in (*palette[other_id:][:1], *theirs[class_id:][:1]):
                raise DataError(
                    f"{path} gives the colour {colour:06x} the id {class_id}, and {other} gives it "
                    f"{other_id}. Give each colour one id, as in --color-table {colour:06x}=0,..."
                )
