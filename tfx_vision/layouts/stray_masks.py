"""Masks that a dataset ships beside its pictures, which other tasks must not take for pictures."""

import contextlib
import re
import statistics
from collections.abc import Sequence

from tfx_vision import storage
from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings
from tfx_vision.layouts.segmentation.pair_folders import folders_named_as_masks, sides_in_folders
from tfx_vision.layouts.segmentation.pairing import MASK_ENDINGS
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.limits import MAX_RECORD_BYTES
from tfx_vision.media.images import IMAGE_SUFFIXES, decode_image

_ENDING = re.compile(rf"[_.-]({MASK_ENDINGS})([_-]?\d+)?\.\w+$", re.IGNORECASE)
_PROBES = 5
# Public datasets' masks measure 0.95 or more, and their photographs up to 0.6.
_FLAT_SHARE = 0.8


def stray_masks(tree: Tree, pictures: Sequence[Entry], found: Findings) -> set[Entry]:
    """Names alone would not do: `face` and `face_mask` may be classes."""
    sides = sides_in_folders(tree)
    images, masks = ([entry for _, entry in side] for side in (sides.images, sides.masks))
    if ending_so := [entry for entry in pictures if _ENDING.search(entry.name)]:
        by_stem = {entry.without_suffix: entry for entry in pictures}
        for entry in ending_so:
            if image := by_stem.get(_ENDING.sub("", entry.name)):
                images.append(image)
                masks.append(entry)
    strays = _far_flatter([masks], images)
    for folder, others in folders_named_as_masks(tree):
        beside = (list(tree.files(IMAGE_SUFFIXES, other)) for other in others)
        if unsettled := [each for each in beside if not strays.issuperset(each)]:
            strays |= _far_flatter(unsettled, list(tree.files(IMAGE_SUFFIXES, folder)))
    found.counts["masks beside the pictures left out"] += len(strays)
    return strays


def _far_flatter(candidates: Sequence[Sequence[Entry]], images: Sequence[Entry]) -> set[Entry]:
    least = max(_FLAT_SHARE, (1 + _flat_share(images)) / 2) if any(candidates) else 1
    return {entry for each in candidates if _flat_share(each) > least for entry in each}


def _flat_share(entries: Sequence[Entry]) -> float:
    """How many pixels equal their neighbour, in a typical picture."""
    shares = []
    for entry in entries[:: len(entries) // _PROBES + 1]:
        with contextlib.suppress(BadItem, OSError):
            if entry.file.size <= MAX_RECORD_BYTES:
                data = storage.read_bytes(entry.file.path)
                pixels = decode_image(data, levels=(0, 65_535)).pixels
                shares.append((pixels[:, 1:] == pixels[:, :-1]).sum() / pixels.size)
    return statistics.median(shares or [0])
