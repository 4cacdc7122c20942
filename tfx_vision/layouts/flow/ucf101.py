"""UCF101, by its split lists where they are present."""

import re
from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.flow import class_videos, missing_fold
from tfx_vision.layouts.text import read_lines, read_names
from tfx_vision.layouts.tree import Tree
from tfx_vision.layouts.video_groups import UCF101_CLIP, recording_of
from tfx_vision.media.video import VIDEO_SUFFIXES
from tfx_vision.schemas.tasks.flow import FlowOptions


def scan(tree: Tree, options: FlowOptions, found: Findings) -> Iterator[Item]:
    texts = {entry.base.lower(): entry.file for entry in tree.files((".txt",))}
    if index := texts.get("classind.txt"):
        found.class_names = [row.split()[-1] for row in read_names(index)]
    lists = {
        split: file
        for split in ("train", "test")
        if (file := texts.get(f"{split}list0{options.fold}.txt"))
    }
    if not lists and any(name.startswith(("trainlist0", "testlist0")) for name in texts):
        raise missing_fold(tree.path, options.fold)
    if not lists:
        yield from class_videos.scan(tree, options, found)
        return
    videos = {entry.stem.lower(): entry for entry in tree.files(VIDEO_SUFFIXES)}
    for split, file in lists.items():
        for line, row in read_lines(file):
            # The class is the folder: the file name spells HandstandPushups differently.
            label, _, name = re.split(r"[\s,;]", row)[0].replace("\\", "/").rpartition("/")
            if entry := videos.pop(name.lower().rpartition(".")[0], None):
                group = recording_of(entry.without_suffix)
                yield class_videos.video_item(entry, group, label, split, found)
            else:
                found.reject(
                    file.path,
                    f"{name} is missing or listed twice; restore it or drop the line",
                    line,
                )
    found.counts["videos in no split list left out"] += len(videos)


def detect(tree: Tree) -> bool:
    stems = [entry.stem for entry in tree.files(VIDEO_SUFFIXES)]
    return bool(stems) and all(map(UCF101_CLIP.fullmatch, stems))


LAYOUT = Layout("ucf101", "CLASS/v_CLASS_g01_c01.avi, with trainlist01.txt", detect, scan)
