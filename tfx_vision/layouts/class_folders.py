"""One folder per class, optionally below train, val and test."""

import posixpath
from collections.abc import Iterable, Iterator

from tfx_vision.layouts.base import Findings, Item, Layout, image_group, own_split
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.schemas.options import Options, known_split


def with_classes(entries: Iterable[Entry]) -> Iterator[tuple[Entry, str | None, str | None]]:
    """Each file with its own split and its class, either of which it may lack."""
    entries = list(entries)
    paths = {folder: folder.split("/") if folder else [] for folder in {e.folder for e in entries}}
    # An archive often unpacks into one folder that wraps everything.
    shared = posixpath.commonpath([posixpath.dirname(folder) for folder in paths] or [""]).split(
        "/"
    )
    shared = list(filter(None, shared))
    wrappers = next((i for i, part in enumerate(shared) if known_split(part)), len(shared))
    tops = {parts[wrappers] for parts in paths.values() if parts[wrappers:]}
    # A lone `train` among other folders is the vehicle.
    splits = {known_split(top) for top in tops}
    has_splits = None not in splits or {"train"} < splits - {None}
    for entry in entries:
        parts = paths[entry.folder][wrappers:]
        split = own_split(parts[0]) if parts and has_splits else None
        below = parts[1:] if split else parts
        yield entry, split, below[0] if below else None


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    """`Item.data` is the class name."""
    images = list(with_classes(tree.files(IMAGE_SUFFIXES)))
    found.classes_seen.update(label for _, _, label in images if label)
    for entry, split, label in images:
        if label is None and found.classes_seen and split != "test":
            found.reject(entry.file.path, "is not in a class folder; move it into one")
        else:
            group = image_group(entry.name)
            yield Item(
                entry.name, group, (entry.file,), data=label, split=split, labelled=bool(label)
            )


LAYOUT = Layout(
    "folders",
    "CLASS/*.jpg, or train/CLASS/*.jpg and val/CLASS/*.jpg",
    lambda tree: not tree.file and any(tree.files(IMAGE_SUFFIXES)),
    scan,
)
