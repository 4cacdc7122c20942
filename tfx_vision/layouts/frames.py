"""Folders of numbered frames."""

import re
from collections.abc import Iterator

from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings, Item, Layout, own_split
from tfx_vision.layouts.frame_names import places_after_gaps, require_distinct, sequences_in
from tfx_vision.layouts.split_lists import as_listed
from tfx_vision.layouts.stray_masks import stray_masks
from tfx_vision.layouts.tree import Tree, join
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.schemas.options import Options

# Folders that hold one scene from another camera, or rendered or degraded in another way.
_VIEW_FOLDER = re.compile(
    r"(?<![^/])(left|right|image_0?[0-3]|(cam|camera|view)[-_ ]?\d+"
    r"|clean|final|albedo|sharp|blur(_gamma)?|rgb|color|depth)(/|$)",
    re.IGNORECASE,
)


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    items = list(_items(tree, found))
    scenes = {item.id: _VIEW_FOLDER.sub("", item.group).strip("/") for item in items}
    # Cameras with no scenes above or below them may well film different places.
    if len({scenes[item.id] for item in items if item.split in (None, "train")}) > 1:
        for item in items:
            item.group = scenes[item.id] or item.group
    return as_listed(tree, items, found)


def _items(tree: Tree, found: Findings) -> Iterator[Item]:
    """`Item.data` lists the places of frames that follow a gap."""
    masks = stray_masks(tree, list(tree.files(IMAGE_SUFFIXES)), found)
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
            yield Item(name, folder or name, files, data=breaks, split=own_split(folder))


LAYOUT = Layout(
    "frames",
    "a folder of numbered images for each video",
    lambda tree: not tree.file and any(tree.files(IMAGE_SUFFIXES)),
    scan,
)
