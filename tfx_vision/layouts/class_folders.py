"""One folder per class, optionally below train, val and test."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tfx_vision.errors import UsageError
from tfx_vision.layouts.base import Findings, Item, Layout, image_group
from tfx_vision.layouts.folder_groups import folders_within_classes, group_by_folder
from tfx_vision.layouts.split_folders import Folders, Parts
from tfx_vision.layouts.split_lists import as_listed
from tfx_vision.layouts.stray_masks import stray_masks
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.layouts.wrappers import possible_roots
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.schemas.options import Options, known_split

_NO_CLASS = ("images", "image", "imgs", "videos", "data", "unknown", "unlabeled", "unlabelled")
_NOT_IN_CLASS = "is not in a class folder; move it into one, or give a table of labels as INPUT"


class Place(NamedTuple):
    """A file's own split and its class, either of which it may lack."""

    split: str | None
    label: str | None = None
    doubt: str | None = None
    """Why its class cannot be told."""


class _ClassFolders(Folders):
    def __init__(self, paths: Iterable[str]) -> None:
        super().__init__(paths)
        with_files = set(self.parts.values())
        self._top: Parts = ()
        while names := list(self.children(self._top)):
            known = {name: split for name in names if (split := known_split(name))}
            # A lone `train` among other folders is the vehicle, unless it holds only folders.
            inner = [(*self._top, name) for name in known]
            holds_classes = any(p not in with_files and not self.splits[p] for p in inner)
            if holds_classes or len(known) == len(names):
                self.splits[self._top] |= known
                break
            # An archive often unpacks into one folder that wraps everything.
            wraps = self.children((*self._top, names[0])) or names[0].lower() in _NO_CLASS
            if len(names) > 1 or not wraps:
                break
            self._top += (names[0],)

    def place(self, parts: Parts) -> Place:
        place = self._named_place(parts)
        if place.label:
            depth = len(self._top)
            depth += parts[depth] in self.splits[self._top]
            above = parts[: parts.index(place.label, depth)]
            inner, classes = self.children((*above, place.label)), self.children(above)
            if 1 < len(inner) == len(classes) - 1 and inner == classes - {place.label}:
                again = f"is in {place.label}, which holds the class folders again"
                return Place(place.split, doubt=f"{again}; remove that copy, or give it as INPUT")
        return place

    def _named_place(self, parts: Parts) -> Place:
        top = len(self._top)
        split, depth = self.split_of(parts)
        if len(parts) <= top:
            return Place(None)
        for above in range(top, depth):
            if splits := self.splits[parts[:above]]:
                beside = f"is in {parts[above]}, beside the splits {', '.join(sorted(splits))}"
                return Place(split, doubt=f"{beside}; move it into one of them, or out of INPUT")
        if not split:
            return Place(None, parts[top])
        if depth == top:
            return Place(split, self._class_below(parts, depth))
        if any(self.children((*parts[:depth], name)) for name in self.splits[parts[:depth]]):
            both = "has folders both above and below its split, and either could be its class"
            return Place(split, doubt=f"{both}; lay the files out as SPLIT/CLASS")
        return Place(split, parts[top])

    def _class_below(self, parts: Parts, depth: int) -> str | None:
        """Looks past a folder that only holds its split's files: `test/test`, `test/images`."""
        for below, name in enumerate(parts[depth + 1 :], depth + 1):
            is_alone = len(self.children(parts[:below])) == 1
            if not (is_alone and name.lower() in (parts[depth].lower(), *_NO_CLASS)):
                return name
        return None


def _spelt_as_in_training(places: dict[str, Place]) -> dict[str, Place]:
    """`val/cats` is `train/Cats`, unless training itself tells the two apart."""
    spellings = defaultdict(set)
    for split, label, _ in places.values():
        if label and split == "train":
            spellings[label.lower()].add(label)
    usual = {lower: names.pop() for lower, names in spellings.items() if len(names) == 1}
    return {
        path: place._replace(label=place.label and usual.get(place.label.lower(), place.label))
        for path, place in places.items()
    }


def with_places(entries: Iterable[Entry]) -> list[tuple[Entry, Place]]:
    entries = list(entries)
    folders = _ClassFolders({entry.folder for entry in entries})
    places = {path: folders.place(parts) for path, parts in folders.parts.items()}
    places = _spelt_as_in_training(places)
    return [(entry, places[entry.folder]) for entry in entries]


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    """`Item.data` is the class name."""
    items = list(_items(tree, options, found))
    group_by_folder(items, folders_within_classes(items, lambda item: [item.data]), options, found)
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


def _items(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    pictures = list(tree.files(IMAGE_SUFFIXES))
    masks = stray_masks(tree, pictures, found)
    images = with_places(entry for entry in pictures if entry not in masks)
    labels = {place.label for _, place in images if place.label}
    if found.given_split == "test" and len(labels) == 1 and not labels & found.classes_seen:
        # A test input's one folder, such as `to_predict`, only holds its pictures.
        images, labels = [(entry, Place("test")) for entry, _ in images], set()
    found.classes_seen |= labels
    if not options.layout:
        _mention_tables(tree, found)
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
