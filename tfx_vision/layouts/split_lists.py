"""The splits that `train.txt` and its like give to sources."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from tfx_vision.layouts.base import Findings, Item
from tfx_vision.layouts.text import read_lines
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.layouts.wrappers import possible_roots
from tfx_vision.schemas.options import known_split

_LIST_FOLDERS = (
    "", "splits", "meta", "annotations", "ImageSets", "ImageSets/Segmentation", "ImageSets/2017",
)  # fmt: skip
_LIST_ENDING = re.compile(r"[_-]?(list|images)$")


def _lists(tree: Tree) -> list[tuple[str, Entry]]:
    # DAVIS 2016 has lists for each resolution.
    own = [f"ImageSets/{posixpath.basename(folder)}" for folder in tree.folders("JPEGImages")]
    named = [
        (_LIST_ENDING.sub("", entry.stem.lower()), entry)
        for folder in (*_LIST_FOLDERS, *own)
        for entry in tree.children(tree.folder(folder), (".txt",))
    ]
    lists = [(split, entry) for name, entry in named if (split := known_split(name))]
    if not {"train", "eval"} & dict(lists).keys():
        lists += [("train", entry) for name, entry in named if name == "trainval"]
    return lists


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def as_listed(tree: Tree, sources: Iterable[Item], found: Findings) -> Iterator[Item]:
    """A line starts with a source's path, or the end of that; or it names a folder."""
    items = list(sources)
    outermost = filter(None, map(_lists, possible_roots(tree)))
    if tree.file or all(item.split for item in items) or not (lists := next(outermost, [])):
        yield from items
        return
    by_name, by_folder = defaultdict(list), defaultdict(list)
    for item in items:
        for ending in _endings(posixpath.splitext(item.id)[0]):
            by_name[ending].append(item)
        for ending in _endings(posixpath.dirname(item.id)):
            by_folder[ending].append(item)
    listed = set()
    for split, entry in lists:
        for line, text in read_lines(entry.file):
            path = text.replace("\\", "/").removeprefix("./").lstrip("/")
            first = re.split(r"[\s,]", path)[0]
            names = (path, posixpath.splitext(path)[0], first, posixpath.splitext(first)[0])
            matches = next(filter(None, map(by_name.get, names)), [])
            # DAVIS 2016 lists each frame of a sequence.
            holders = [] if matches else by_name.get(posixpath.dirname(first), [])
            matches = matches or [each for each in holders if len(each.files) > 1]
            inside = [] if matches else by_folder.get(path) or by_folder.get(first, [])
            if len({item.group for item in matches}) == 1 or inside:
                for item in matches or inside:
                    listed.add(item.id)
                    yield msgspec.structs.replace(item, split=split)
            else:
                reason = f"{text} names {len(matches)} sources, not one; correct or remove the line"
                found.reject(entry.file.path, reason, line)
    # Lists of only what is held out leave the rest for training.
    rest = None if "train" in dict(lists) else "train"
    for item in items:
        if item.id in listed:
            continue
        if item.split or rest:
            yield msgspec.structs.replace(item, split=item.split or rest)
        else:
            found.counts["sources in no split's list left out"] += 1
