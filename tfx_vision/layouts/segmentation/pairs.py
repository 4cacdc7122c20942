"""Images with masks of the same name: their splits, and what must stay in one split."""

import itertools
import posixpath
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from tfx_vision.errors import UsageError
from tfx_vision.layouts.augmented_copies import original_folder
from tfx_vision.layouts.base import Findings, Item, Layout, own_split
from tfx_vision.layouts.folder_groups import folder_of, group_by_folder, outermost_groups
from tfx_vision.layouts.segmentation.pair_folders import Sides, find_sides
from tfx_vision.layouts.segmentation.pairing import pair_up
from tfx_vision.layouts.split_folders import folder_splits
from tfx_vision.layouts.split_lists import as_listed
from tfx_vision.layouts.tree import Tree
from tfx_vision.layouts.video_groups import group_views
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.schemas.options import Options
from tfx_vision.schemas.tasks.segmentation import SegmentationOptions

_NAMED_FOLDERS = 3


def _fits(tree: Tree) -> bool:
    sides = find_sides(tree)
    return bool(sides.images and sides.masks)


def scan(tree: Tree, options: SegmentationOptions, found: Findings) -> Iterable[Item]:
    sides = _sure_sides(tree, options.mask_folder)
    used = {entry.name for _, entry in sides.images + sides.masks}
    others = Counter(entry.folder for entry in tree.files(IMAGE_SUFFIXES) if entry.name not in used)
    if others and sides.masks:
        found.counts["pictures in other folders left out"] += others.total()
        largest = ", ".join(folder or "." for folder, _ in others.most_common(_NAMED_FOLDERS))
        usual = statistics.mode(entry.folder for _, entry in sides.masks) or "."
        found.notes.append(f"Masks come from folders such as {usual}, and none from {largest}.")
    splits = [
        list(pair_up(own.images, own.masks, split, found))
        for split, own in _by_split(sides).items()
    ]
    return as_listed(tree, grouped_by_folder(splits, options, found), found)


def grouped_by_folder(
    splits: Collection[list[Item]], options: Options, found: Findings
) -> list[Item]:
    """Takes the pairs in each split's folder, and returns them all."""
    items = list(itertools.chain(*splits))
    groups = outermost_groups([_inner_folders(own) for own in splits])
    group_by_folder(items, groups, options, found)
    group_views([item for item in items if folder_of(item) in groups])
    return items


def _sure_sides(tree: Tree, mask_folder: str | None) -> Sides:
    sides = find_sides(tree, mask_folder)
    if sides.rivals:
        # In DRIVE and Agriculture-Vision, `mask` marks only where the camera saw anything.
        choices = " or ".join(repr(word) for word in dict.fromkeys(sides.rivals.values()))
        raise UsageError(
            f"In {tree.path}, {' and '.join(sides.rivals)} could each hold the masks. "
            f"Say which with --mask-folder: {choices}"
        )
    if mask_folder and not sides.masks:
        raise UsageError(
            f"{tree.path} has no pictures in a folder named {mask_folder!r} beside its images. "
            "Give --mask-folder the folder's own name, without a path."
        )
    return sides


def _by_split(sides: Sides) -> dict[str | None, Sides]:
    named = folder_splits(posixpath.dirname(key) for key, _ in sides.images + sides.masks)
    splits = {path: own_split(path) or split for path, split in named.items()}
    by_split: dict[str | None, Sides] = defaultdict(Sides)
    for key, entry in sides.images:
        by_split[splits[posixpath.dirname(key)]].images.append((key, entry))
    for key, entry in sides.masks:
        by_split[splits[posixpath.dirname(key)]].masks.append((key, entry))
    return by_split


def _inner_folders(items: list[Item]) -> set[str]:
    """Images that lie loose above the folders keep their own groups."""
    folders = set(map(folder_of, items))
    below = folders - {posixpath.commonpath(folders or [""])}
    return below if len({original_folder(folder) for folder in below}) > 1 else set()


LAYOUT = Layout(
    "pairs",
    "images/NAME.jpg with masks/NAME.png, or NAME_mask.png beside it, optionally by split",
    _fits,
    scan,
)
