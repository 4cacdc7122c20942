"""Video files, in any folders."""

from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.class_places import with_places
from tfx_vision.layouts.split_lists import as_listed
from tfx_vision.layouts.tree import Tree, suffix_of
from tfx_vision.layouts.video_groups import group_views, recording_of
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.media.video import VIDEO_SUFFIXES
from tfx_vision.schemas.options import Options


def has_videos(tree: Tree) -> bool:
    return any(tree.files(VIDEO_SUFFIXES))


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    media = list(tree.files(VIDEO_SUFFIXES | IMAGE_SUFFIXES))
    videos = [entry for entry in media if suffix_of(entry.name) in VIDEO_SUFFIXES]
    found.counts["pictures left out, which --layout frames would read"] += len(media) - len(videos)
    items = [
        Item(entry.name, recording_of(entry.without_suffix), (entry.file,), split=place.split)
        for entry, place in with_places(videos)
    ]
    group_views(items)
    return as_listed(tree, items, found)


LAYOUT = Layout("videos", "video files (.mp4, .mov, .mkv, .avi and others)", has_videos, scan)
