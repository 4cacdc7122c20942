"""One folder per class, optionally below train, val and test."""

from collections.abc import Iterator

from tfx_vision.errors import UsageError
from tfx_vision.layouts.base import Findings, Item, Layout, image_group
from tfx_vision.layouts.class_places import Place, at_class_level, with_places
from tfx_vision.layouts.folder_groups import group_by_folder, groups_within_classes
from tfx_vision.layouts.split_lists import as_listed
from tfx_vision.layouts.stray_masks import stray_masks
from tfx_vision.layouts.tree import Tree
from tfx_vision.layouts.wrappers import possible_roots
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.schemas.tasks.classification import ClassificationOptions

_NOT_IN_CLASS = "is not in a class folder; move it into one, or give a table of labels as INPUT"


def scan(tree: Tree, options: ClassificationOptions, found: Findings) -> Iterator[Item]:
    """`Item.data` is the class name."""
    items = list(_items(tree, options, found))
    group_by_folder(items, groups_within_classes(items, lambda item: [item.data]), options, found)
    return as_listed(tree, items, found)


def _mention_tables(tree: Tree, found: Findings) -> None:
    tables = [
        entry.file.path
        for root in possible_roots(tree)
        for entry in root.children("", (".csv", ".tsv"))
    ]
    if tables and len(found.classes_seen) < 2:
        raise UsageError(
            f"{tree.path} has no folder for each class. Give its table of labels as INPUT "
            f"({', '.join(tables[:5])}), or add --layout folders to go without."
        )
    if tables:
        found.notes.append(f"Folders give the classes. If {tables[0]} should, give it as INPUT.")


def _items(tree: Tree, options: ClassificationOptions, found: Findings) -> Iterator[Item]:
    pictures = list(tree.files(IMAGE_SUFFIXES))
    masks = stray_masks(tree, pictures, found)
    images = with_places(entry for entry in pictures if entry not in masks)
    images = at_class_level(tree.path, images, options.class_folder)
    labels = {place.label for _, place in images if place.label}
    if found.given_split == "test" and len(labels) == 1 and not labels & found.classes_seen:
        # A test input's one folder, such as `to_predict`, only holds its pictures.
        images, labels = [(entry, Place("test")) for entry, _ in images], set()
    found.classes_seen |= labels
    if not options.layout:
        _mention_tables(tree, found)
    splits = {found.given_split or place.split for _, place in images}
    if not (options.layout or found.classes_seen) and splits == {None}:
        raise UsageError(
            f"{tree.path} has no folder for each class. Sort its pictures into such folders, give "
            "a table of path,label as INPUT, or add --layout folders to go without labels."
        )
    for entry, (split, label, doubt) in images:
        needs_class = (found.classes_seen or split) and "test" not in (split, found.given_split)
        if doubt or (label is None and needs_class):
            found.reject(entry.file.path, doubt or _NOT_IN_CLASS)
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
