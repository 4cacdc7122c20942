"""Folders of numbered frames."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings, Item, Layout, own_split
from tfx_vision.layouts.folder_groups import MANY_FOLDERS
from tfx_vision.layouts.frame_names import places_after_gaps, require_distinct, sequences_in
from tfx_vision.layouts.split_lists import as_listed
from tfx_vision.layouts.stray_masks import stray_masks
from tfx_vision.layouts.tree import Entry, Tree, join
from tfx_vision.layouts.video_groups import group_views, recording_of
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.schemas.options import Options


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    items = list(_items(tree, found))
    if _are_numbered_recordings(items):
        for item in items:
            item.group = item.id
    group_views(items)
    return as_listed(tree, items, found)


def _are_numbered_recordings(items: Sequence[Item]) -> bool:
    """As `video7_frame1.png` is, in the one folder. Other sequences there may be views of one."""
    folders = {posixpath.dirname(item.main_path) for item in items}
    shapes = {re.sub(r"\d+", "", posixpath.basename(item.id)).lower() for item in items}
    is_one_kind = len(folders) == len(shapes) == 1 and not re.search("cam|view", min(shapes))
    return is_one_kind and len(items) >= MANY_FOLDERS


def _sintel_ground_truth(tree: Tree, found: Findings) -> set[Entry]:
    pictures = {
        entry
        for parent in tree.walk()
        if tree.folder(parent, "clean") or tree.folder(parent, "final")
        for name in ("flow_viz", "invalid", "occlusions")
        for entry in tree.files(IMAGE_SUFFIXES, tree.folder(parent, name))
    }
    found.counts["pictures of flow or its masks left out"] += len(pictures)
    return pictures


def _items(tree: Tree, found: Findings) -> Iterator[Item]:
    """`Item.data` lists the places of frames that follow a gap."""
    masks = stray_masks(tree, list(tree.files(IMAGE_SUFFIXES)), found)
    masks |= _sintel_ground_truth(tree, found)
    for folder in tree.walk():
        sequences = sequences_in(tree, folder, found)
        for pattern, frames in sequences.items():
            if all(frame.entry in masks for frame in frames):
                continue
            name = join(folder, pattern if len(sequences) > 1 else "") or "frames"
            try:
                breaks = places_after_gaps(require_distinct(frames))
            except BadItem as error:
                found.reject(error.path or name, str(error))
                continue
            found.counts["gaps in frame numbers, which no example spans"] += len(breaks)
            files = tuple(frame.entry.file for frame in frames)
            group = recording_of(folder) or name
            yield Item(name, group, files, data=breaks, split=own_split(folder))


LAYOUT = Layout(
    "frames",
    "a folder of numbered images for each video",
    lambda tree: not tree.file and any(tree.files(IMAGE_SUFFIXES)),
    scan,
)
