"""The split and the class that a file's folders give it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from tfx_vision.errors import UsageError
from tfx_vision.layouts.split_folders import Folders, Parts
from tfx_vision.layouts.tree import Entry
from tfx_vision.schemas.options import known_split

_NO_CLASS = ("images", "image", "imgs", "videos", "data", "unknown", "unlabeled", "unlabelled")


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
                remedy = "move it into one of them, or out of INPUT"
                if "train" not in splits.values():
                    remedy = "give its folder as INPUT, with --eval-input or --test-input"
                return Place(split, doubt=f"{beside}; {remedy}")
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


def _folded(name: str) -> str:
    """macOS writes an accent as a character of its own."""
    return unicodedata.normalize("NFC", name).lower()


def _spelt_as_in_training(places: dict[str, Place]) -> dict[str, Place]:
    """`val/cats` is `train/Cats`, unless training itself tells the two apart."""
    spellings = defaultdict(set)
    for split, label, _ in places.values():
        if label and split == "train":
            spellings[_folded(label)].add(label)
    usual = {folded: names.pop() for folded, names in spellings.items() if len(names) == 1}
    return {
        path: place._replace(label=place.label and usual.get(_folded(place.label), place.label))
        for path, place in places.items()
    }


def with_places(entries: Iterable[Entry]) -> list[tuple[Entry, Place]]:
    entries = list(entries)
    folders = _ClassFolders({entry.folder for entry in entries})
    places = {path: folders.place(parts) for path, parts in folders.parts.items()}
    places = _spelt_as_in_training(places)
    return [(entry, places[entry.folder]) for entry in entries]


def at_class_level(
    path: str, images: list[tuple[Entry, Place]], level: str | None
) -> list[tuple[Entry, Place]]:
    """`level` says whether a class's folder, or those in it, are the classes."""
    inner_names = {}
    for folder, label in {(entry.folder, place.label) for entry, place in images if place.label}:
        parts = folder.split("/")
        below = parts[list(map(_folded, parts)).index(_folded(label)) + 1 :]
        inner_names[folder] = label, next((name for name in below if not known_split(name)), None)
    if level == "inner":
        return [
            (entry, place._replace(label=inner_names[entry.folder][1]) if place.label else place)
            for entry, place in images
        ]
    if not level:
        _require_plain_level(path, set(inner_names.values()))
    return images


def _require_plain_level(path: str, pairs: Collection[tuple[str, str | None]]) -> None:
    """Refuses a grid of folders whose inner names look more like classes than its outer ones."""
    outer, inner = {name for name, _ in pairs}, {name or "" for _, name in pairs}
    if min(len(outer), len(inner)) < 2 or "" in inner or len(pairs) < len(outer) * len(inner):
        return
    if not _are_numbered(outer):
        # A few renderings of many classes.
        is_doubtful = not _are_numbered(inner) and len(inner) >= 2 * len(outer)
    else:
        # Patients or folds, with class names or a few class ids.
        are_ids = all(map(str.isdecimal, inner)) and len(inner) < len(outer)
        is_doubtful = are_ids or not _are_numbered(inner)
    if is_doubtful:
        above, below = (", ".join(sorted(names)[:3]) for names in (outer, inner))
        raise UsageError(
            f"In {path}, each folder such as {above} holds the same folders, such as {below}. "
            "Say which are the classes with --class-folder outer or inner. If the outer ones hold "
            "the same pictures, give one of them as INPUT."
        )


def _are_numbered(names: Collection[str]) -> bool:
    return len({re.sub(r"\d+", "", name) for name in names}) == 1
