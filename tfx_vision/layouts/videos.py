"""Video files, in any folders."""

import re
from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.class_folders import with_places
from tfx_vision.layouts.split_lists import as_listed
from tfx_vision.layouts.tree import Entry, Tree, join, suffix_of
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.media.video import VIDEO_SUFFIXES
from tfx_vision.schemas.options import Options

# GX010123 and GX020123, or GOPR0123 and GP010123, are chapters of GoPro recording 0123.
_GOPRO_CHAPTER = re.compile(r"(?:G[XHP]\d\d|GOPR)(\d{4})", re.IGNORECASE)
UCF101_CLIP = re.compile(r"(v_\w+_g\d+)_c\d+")

# The cuts of one video, as PySceneDetect and Kinetics name them.
_CUT = re.compile(r"(.+)-Scene-\d+|([\w-]{11})_\d{6}_\d{6}", re.ASCII)


def video_group(entry: Entry) -> str:
    if chapter := _GOPRO_CHAPTER.fullmatch(entry.stem):
        return join(entry.folder, f"GoPro-{chapter[1]}")
    if clip := UCF101_CLIP.fullmatch(entry.stem):
        return join(entry.folder, clip[1])
    if cut := _CUT.fullmatch(entry.stem):
        return join(entry.folder, cut[1] or cut[2])
    return entry.without_suffix


def has_videos(tree: Tree) -> bool:
    return any(tree.files(VIDEO_SUFFIXES))


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    media = list(tree.files(VIDEO_SUFFIXES | IMAGE_SUFFIXES))
    videos = [entry for entry in media if suffix_of(entry.name) in VIDEO_SUFFIXES]
    found.counts["pictures left out, which --layout frames would read"] += len(media) - len(videos)
    items = (
        Item(entry.name, video_group(entry), (entry.file,), split=place.split)
        for entry, place in with_places(videos)
    )
    return as_listed(tree, items, found)


LAYOUT = Layout("videos", "video files (.mp4, .mov, .mkv, .avi and others)", has_videos, scan)
