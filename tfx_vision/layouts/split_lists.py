"""The splits that `train.txt` and its like give to sources."""

import itertools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings, Item
from tfx_vision.layouts.text import read_lines
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.layouts.wrappers import possible_roots
from tfx_vision.schemas.options import known_split

_LIST_FOLDERS = (
    "", "splits", "meta", "annotations", "ImageSets", "ImageSets/Segmentation", "ImageSets/2017",
)  # fmt: skip
_LIST_ENDING = re.compile(r"[_-]?(list|images)$")

Lists = list[tuple[str, Entry]]
"""Each file, after the split that it gives."""


def lists_in(tree: Tree, folders: Sequence[str] = _LIST_FOLDERS) -> Lists:
    named = [
        (_LIST_ENDING.sub("", entry.stem.lower()), entry)
        for folder in folders
        for entry in tree.children(tree.folder(folder), (".txt",))
    ]
    lists = [(split, entry) for name, entry in named if (split := known_split(name))]
    if not {"train", "eval"} & dict(lists).keys():
        lists += [("train", entry) for name, entry in named if name == "trainval"]
    return lists


def _outermost_lists(tree: Tree) -> Lists:
    for root in possible_roots(tree):
        # DAVIS 2016 has lists for each resolution.
        own = [f"ImageSets/{posixpath.basename(folder)}" for folder in root.folders("JPEGImages")]
        if lists := lists_in(root, [*_LIST_FOLDERS, *own]):
            return lists
    return []


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


class _Sources:
    def __init__(self, items: Sequence[Item]) -> None:
        self._by_name: dict[str, list[Item]] = defaultdict(list)
        self._by_id = {item.id: item for item in items}
        self._by_folder: dict[str, list[Item]] = defaultdict(list)
        for item in items:
            # What follows a dot in a folder's name may be no suffix.
            names = {posixpath.splitext(item.id)[0], *[item.id] * (len(item.files) > 1)}
            for ending in itertools.chain(*map(_endings, names)):
                self._by_name[ending].append(item)
            for ending in _endings(posixpath.dirname(item.id)):
                self._by_folder[ending].append(item)

    def named_by(self, line: str) -> list[Item]:
        """It starts with the end of a source's path, or with more than that; or names a folder."""
        path = line.replace("\\", "/").removeprefix("./").lstrip("/")
        first = re.split(r"[\s,]", path)[0]
        names = (path, posixpath.splitext(path)[0], first, posixpath.splitext(first)[0])
        matches = self._first_named(names)
        if not matches:
            # A list may name each frame: `bear/1.jpg` in DAVIS 2016, `walk/img1/1.jpg` for MOT.
            holders = self._first_named(first.rsplit("/", up)[0] for up in (1, 2))
            matches = [item for item in holders if len(item.files) > 1]
        if not matches:
            if inside := self._by_folder.get(path) or self._by_folder.get(first):
                return inside
            matches = list(filter(None, map(self._by_id.get, _endings(first))))[:1]
        if not matches or any(item.group != matches[0].group for item in matches):
            raise BadItem(
                f"{line} names {len(matches)} sources, not one; correct or remove the line"
            )
        return matches

    def _first_named(self, names: Iterable[str]) -> list[Item]:
        return next(filter(None, map(self._by_name.get, names)), [])


def named_in(lists: Lists, items: Sequence[Item], found: Findings) -> Iterator[tuple[Item, str]]:
    """Each once with its split, however many of its frames are listed."""
    sources, seen = _Sources(items), set()
    for split, entry in lists:
        for line, text in read_lines(entry.file):
            try:
                for item in sources.named_by(text):
                    if (item.id, split) not in seen:
                        seen.add((item.id, split))
                        yield item, split
            except BadItem as error:
                found.reject(entry.file.path, str(error), line)


def split_of_the_rest(lists: Lists) -> str | None:
    """Lists of only what is held out leave the rest for training."""
    return None if "train" in dict(lists) else "train"


def as_listed(tree: Tree, sources: Iterable[Item], found: Findings) -> Iterator[Item]:
    items = list(sources)
    if tree.file or all(item.split for item in items) or not (lists := _outermost_lists(tree)):
        yield from items
        return
    listed, rest = set(), split_of_the_rest(lists)
    for item, split in named_in(lists, items, found):
        listed.add(item.id)
        yield msgspec.structs.replace(item, split=split)
    for item in items:
        if item.id in listed:
            continue
        if item.split or rest:
            yield msgspec.structs.replace(item, split=item.split or rest)
        else:
            found.counts["sources in no split's list left out"] += 1
