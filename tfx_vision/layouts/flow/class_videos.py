"""Videos in one folder per class."""

from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.class_places import with_places
from tfx_vision.layouts.split_lists import as_listed
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.layouts.video_groups import group_views, recording_of
from tfx_vision.layouts.videos import has_videos
from tfx_vision.media.video import VIDEO_SUFFIXES
from tfx_vision.schemas.options import Options


def video_item(
    entry: Entry, group: str, label: str | None, split: str | None, found: Findings
) -> Item:
    if label:
        found.classes_seen.add(label)
    else:
        found.counts["videos without a class, labelled -1"] += 1
    return Item(entry.name, group, (entry.file,), data=label, split=split, labelled=bool(label))


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    items = list(_items(tree, found))
    group_views(items)
    return as_listed(tree, items, found)


def _items(tree: Tree, found: Findings) -> Iterator[Item]:
    for entry, (split, label, doubt) in with_places(tree.files(VIDEO_SUFFIXES)):
        if doubt:
            found.reject(entry.file.path, doubt)
        else:
            yield video_item(entry, recording_of(entry.without_suffix), label, split, found)


LAYOUT = Layout("videos", "CLASS/*.mp4, optionally below train and val", has_videos, scan)
