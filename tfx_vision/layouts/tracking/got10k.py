"""GOT-10k."""

import contextlib
import posixpath
from collections.abc import Iterator

from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings, Item, own_split
from tfx_vision.layouts.frame_names import sequences_in
from tfx_vision.layouts.text import read_lines
from tfx_vision.layouts.tracking import sequences
from tfx_vision.layouts.tracking.sequences import Target, TrackingLayout
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.options import Options

_FILES = ("groundtruth.txt", "absence.label", "cover.label")


def _folders(tree: Tree) -> Iterator[str]:
    return (f for f in tree.walk() if tree.find(f, _FILES[0]) and not tree.folder(f, "img"))


@sequences.as_plain_folders
def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    folders = set(_folders(tree))
    for base in ("", *tree.folders()):
        if listing := tree.find(base, "list.txt"):
            # The training set unzips into several folders of sequences.
            below = {f.rpartition("/")[2].lower(): f for f in folders & set(tree.walk(base))}
            listed = set()
            for line, name in read_lines(listing.file):
                folder = tree.folder(base, name) or below.get(name.lower(), "")
                if folder in folders:
                    listed.add(folder)
                else:
                    reason = f"{name} is missing; restore it or drop the line"
                    found.reject(listing.file.path, reason, line)
            parents = {base, *(posixpath.dirname(folder) for folder in listed)}
            unlisted = {f for f in folders - listed if posixpath.dirname(f) in parents}
            found.counts["sequences in no split list left out"] += len(unlisted)
            folders -= unlisted
    for folder in sorted(folders):
        annotations = [tree.find(folder, name) for name in _FILES]
        frames, split = sequences_in(tree, folder, found), own_split(folder)
        for item in sequences.sequence_item(folder, frames, annotations, split, found):
            # A worker rejects the one sequence whose file is damaged.
            with contextlib.suppress(BadItem):
                item.labelled = not (split == "test" and _has_one_box(item))
            yield item


def _has_one_box(item: Item) -> bool:
    """Test sequences give the first frame's box alone."""
    return len(item.annotations) == 1 and len(list(sequences.number_rows(item.annotations[0]))) == 1


def targets(item: Item, found: Findings) -> list[Target]:
    places = range(len(item.files))[: 1 if _has_one_box(item) else None]
    boxes = sequences.single_track(item.annotations[0], places, "0", 0)
    absent, cover = (sequences.read_flags(item, name, len(boxes)) for name in _FILES[1:])
    return sequences.present(boxes, [absent, cover and [level <= 0 for level in cover]], found)


LAYOUT = TrackingLayout(
    "got10k",
    "train/SEQUENCE/*.jpg with groundtruth.txt",
    lambda tree: any(True for _ in _folders(tree)),
    scan,
    targets,
)
