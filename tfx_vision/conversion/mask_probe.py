"""What a folder of masks means by its values, from a sample of them."""

import contextlib
import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from xxhash import xxh3_64_intdigest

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
# That many with classes settle it.
_ENOUGH_MASKS = 8
# Each thread holds two masks.
_MOST_THREADS = 4
# Fewer levels along thin lines may be classes, such as cracks or lane markings.
_LEAST_GREYS = 8
_ONES, _WHITES = frozenset({1}), frozenset({255})
_GREYS = [0x010101 * level for level in range(256)]


def _sample(items: Sequence[Item], most: int) -> Iterator[tuple[str, MaskFile]]:
    """By a stable hash, so that a new mask seldom changes the sample."""
    labelled = (item for item in items if item.annotations)
    chosen = heapq.nsmallest(most, labelled, lambda item: xxh3_64_intdigest(item.id.encode()))
    sample = [item.annotations[0] for item in sorted(chosen, key=lambda item: item.id)]
    return filter(None, ordered_map(_decoded, sample, min(usable_cores(), _MOST_THREADS)))


def _decoded(file: File) -> tuple[str, MaskFile] | None:
    with contextlib.suppress(BadItem), blaming(file.path):
        return file.path, decode_mask(read_source(file), {})
    return None


def probe_ids(items: Sequence[Item]) -> tuple[set[int], dict[int, int]]:
    """Some of the ids, and the label map to use if the masks are black and white pictures."""
    ids: set[int] = set()
    kinds: dict[frozenset[int], list[str]] = defaultdict(list)
    has_classes = False
    for path, mask in _sample(items, _PROBED_MASKS):
        ids |= (own := frozenset(count_ids(mask.ids)))
        kinds[own - {0}].append(path)
        if own <= BLACK_AND_WHITE.keys() or own == {0, 1}:
            continue
        has_classes = has_classes or max(own) > 255 or has_grey_areas(mask.ids)
        greys = ids - {0, 255}
        if not has_classes and len(greys) >= _LEAST_GREYS and 255 in ids and max(greys) > 128:
            return ids, SOFT_EDGED
        if has_classes and len(_others(kinds)) > max(_ENOUGH_MASKS, len(kinds[_WHITES])):
            return ids, {}
    whites, others = kinds[_WHITES], _others(kinds)
    if whites and others and len(others) == len(kinds[_ONES]):
        raise DataError(
            f"{others[0]} marks pixels with 1, and {whites[0]} with 255. Add --label-map "
            "0=0,1=1,255=1 if both are the class, or --void-label 255 if 255 means unlabelled."
        )
    if others and len(whites) > 2 * len(others):
        raise DataError(
            f"Most masks hold only 0 and 255, and {others[0]} holds other values. Correct it; or "
            "add --label-map 0=0,255=1 if 255 is the class, or --void-label 255 if it is void."
        )
    return ids, BLACK_AND_WHITE if ids - {0} and ids <= BLACK_AND_WHITE.keys() else {}


def _others(kinds: Mapping[frozenset[int], list[str]]) -> list[str]:
    """The masks that are not black and white."""
    return [path for ids, paths in kinds.items() if ids - BLACK_AND_WHITE.keys() for path in paths]


def probe_palette(items: Sequence[Item]) -> dict[int, int]:
    """Each colour's id, if masks have palettes. An optimiser such as pngquant numbers them anew."""
    usual: dict[int, int] = {}
    has_palettes = False
    for path, mask in _sample(items, _PROBED_PALETTES):
        has_palettes = has_palettes or bool(mask.palette)
        with blaming(path):
            usual = require_palette(mask, usual) | usual
    return dict(sorted(usual.items())) if has_palettes else {}


def require_palette(mask: MaskFile, usual: Mapping[int, int]) -> dict[int, int]:
    """Returns the id of each colour that the mask uses."""
    palette = mask.palette or _GREYS
    used = {palette[i]: i for i in count_ids(mask.ids) if i < len(palette)}
    # A palette that repeats a colour is not what tells its classes apart.
    for colour, class_id in used.items():
        other = usual.get(colour, class_id)
        if colour not in palette[other:][:1]:
            raise BadItem(
                f"gives the colour {colour:06x} the id {class_id}, and others give it {other}. "
                f"Give each colour one id, as in --color-table {colour:06x}=0,..."
            )
    return used
