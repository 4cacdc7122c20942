"""The splits that `train.txt` and its like give to pairs."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from tfx_vision.layouts.base import Findings, Item
from tfx_vision.layouts.text import read_lines
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.options import known_split

_LIST_FOLDERS = ("", "splits", "ImageSets", "ImageSets/Segmentation")


def as_listed(tree: Tree, items: list[Item], found: Findings) -> Iterator[Item]:
    """A line starts with an image's path, or the end of that."""
    lists = [
        (split, entry)
        for folder in _LIST_FOLDERS
        for entry in tree.children(tree.folder(folder), (".txt",))
        if (split := known_split(entry.stem.lower().removesuffix("_list")))
    ]
    if not lists:
        yield from items
        return
    by_ending = defaultdict(list)
    for item in items:
        parts = posixpath.splitext(item.id)[0].split("/")
        for start in range(len(parts)):
            by_ending["/".join(parts[start:])].append(item)
    listed = set()
    for split, entry in lists:
        for line, text in read_lines(entry.file):
            path = text.replace("\\", "/").removeprefix("./")
            first = re.split(r"[\s,]", path)[0]
            names = (path, posixpath.splitext(path)[0], posixpath.splitext(first)[0])
            matches = next(filter(None, map(by_ending.get, names)), [])
            if len(matches) == 1:
                listed.add(matches[0].id)
                yield msgspec.structs.replace(matches[0], split=split)
            else:
                reason = f"{text} names {len(matches)} pairs, not one; correct or remove the line"
                found.reject(entry.file.path, reason, line)
    unlisted = [item for item in items if item.id not in listed]
    found.counts["pairs in no split's list left out"] += sum(not item.split for item in unlisted)
    yield from (item for item in unlisted if item.split)
