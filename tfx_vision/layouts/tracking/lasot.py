"""LaSOT."""

from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, own_split
from tfx_vision.layouts.frame_names import sequences_in
from tfx_vision.layouts.text import read_names
from tfx_vision.layouts.tracking import sequences
from tfx_vision.layouts.tracking.sequences import Target, TrackingLayout
from tfx_vision.layouts.tree import Tree
from tfx_vision.layouts.wrappers import find_at_root
from tfx_vision.schemas.options import Options

_FILES = ("groundtruth.txt", "full_occlusion.txt", "out_of_view.txt")


def _folders(tree: Tree) -> Iterator[str]:
    return (f for f in tree.walk() if tree.find(f, _FILES[0]) and tree.folder(f, "img"))


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    listing = find_at_root(tree, "testing_set.txt")
    testing = set(read_names(listing.file)) if listing else set()
    for folder in _folders(tree):
        split = own_split(folder)
        if listing:
            split = "test" if folder.rpartition("/")[2] in testing else "train"
        frames = sequences_in(tree, tree.folder(folder, "img"), found)
        annotations = [tree.find(folder, name) for name in _FILES]
        yield from sequences.sequence_item(folder, frames, annotations, split, found)


def targets(item: Item, found: Findings) -> list[Target]:
    boxes = sequences.single_track(item.annotations[0], range(len(item.files)), "0", 0)
    absences = [sequences.read_flags(item, name, len(boxes)) for name in _FILES[1:]]
    return sequences.present(boxes, absences, found)


LAYOUT = TrackingLayout(
    "lasot",
    "CLASS/CLASS-1/img with groundtruth.txt",
    lambda tree: any(True for _ in _folders(tree)),
    scan,
    targets,
)
