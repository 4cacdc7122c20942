"""HMDB51, by its split lists where they are present."""

import re
from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.flow import missing_fold
from tfx_vision.layouts.flow.class_videos import video_item
from tfx_vision.layouts.text import read_lines
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.layouts.video_groups import HMDB51_TAGS, hmdb51_source
from tfx_vision.media.video import VIDEO_SUFFIXES
from tfx_vision.schemas.tasks.flow import FlowOptions

_LIST = re.compile(r"(.+)_test_split(\d)", re.IGNORECASE)
_SPLITS = {"1": "train", "2": "test"}


def _item(entry: Entry, label: str, split: str | None, found: Findings) -> Item:
    return video_item(entry, hmdb51_source(entry.stem, label), label, split, found)


def _has_lists(tree: Tree) -> bool:
    return any(_LIST.fullmatch(entry.stem) for entry in tree.files((".txt",)))


def scan(tree: Tree, options: FlowOptions, found: Findings) -> Iterator[Item]:
    videos = {
        (entry.folder.rpartition("/")[2], entry.base): entry for entry in tree.files(VIDEO_SUFFIXES)
    }
    lists = [
        (match[1], entry.file)
        for entry in tree.files((".txt",))
        if (match := _LIST.fullmatch(entry.stem)) and int(match[2]) == options.fold
    ]
    if not lists and _has_lists(tree):
        raise missing_fold(tree.path, options.fold)
    if not lists:
        yield from (_item(entry, label, None, found) for (label, _), entry in videos.items())
        return
    for label, file in lists:
        for line, row in read_lines(file):
            name, flag = row[:-1].rstrip(" \t,;"), row[-1]
            if flag == "0":
                continue
            if flag not in _SPLITS:
                found.reject(file.path, "does not end in the flag 0, 1 or 2; correct it", line)
            elif entry := videos.pop((label, name), None):
                yield _item(entry, label, _SPLITS[flag], found)
            else:
                found.reject(
                    file.path, f"{label}/{name} is missing; restore it or drop the line", line
                )
    found.counts["videos in no split list left out"] += len(videos)


def detect(tree: Tree) -> bool:
    stems = [entry.stem for entry in tree.files(VIDEO_SUFFIXES)]
    return bool(stems) and (_has_lists(tree) or all(map(HMDB51_TAGS.search, stems)))


LAYOUT = Layout("hmdb51", "CLASS/*.avi, with CLASS_test_split1.txt", detect, scan)
