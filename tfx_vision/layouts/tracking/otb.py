"""OTB, whose boxes count from 1."""

import re
from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, own_split
from tfx_vision.layouts.frame_names import sequences_in
from tfx_vision.layouts.tracking import sequences
from tfx_vision.layouts.tracking.sequences import Target, TrackingLayout
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.schemas.options import Options

_BOXES = re.compile(r"groundtruth_rect(?:\.(\d+))?\.txt$", re.IGNORECASE)
_ANNOTATED_FRAMES = {
    "david": range(300, 771),
    "diving": range(1, 216),
    "football1": range(1, 75),
    "freeman3": range(1, 461),
    "freeman4": range(1, 284),
}


def _box_files(tree: Tree, folder: str) -> list[Entry]:
    return [entry for entry in tree.children(folder, (".txt",)) if _BOXES.match(entry.base)]


@sequences.as_plain_folders
def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    for folder in tree.walk():
        if files := _box_files(tree, folder):
            frames = sequences_in(tree, tree.folder(folder, "img"), found)
            yield from sequences.sequence_item(folder, frames, files, own_split(folder), found)


def targets(item: Item, found: Findings) -> Iterator[Target]:
    for file in item.annotations:
        rows = len(list(sequences.number_rows(file)))
        places = list(range(len(item.files)))
        annotated = _ANNOTATED_FRAMES.get(file.path.split("/")[-2].lower())
        if annotated and rows != len(places):
            places = [place for place in places if item.data[place] in annotated]
        if rows and (match := _BOXES.search(file.path)):
            yield from sequences.single_track(file, places, match[1] or "0", 1)


LAYOUT = TrackingLayout(
    "otb",
    "SEQUENCE/img with groundtruth_rect.txt",
    lambda tree: any(_box_files(tree, folder) for folder in tree.walk()),
    scan,
    targets,
)
