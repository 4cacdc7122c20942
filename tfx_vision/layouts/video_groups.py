"""Which clips, as files or as folders of frames, show one recording or scene, by their names."""

import re
from collections import Counter
from collections.abc import Sequence

from tfx_vision.layouts.base import Item
from tfx_vision.layouts.tree import join
from tfx_vision.schemas.options import known_split

UCF101_CLIP = re.compile(r"(v_\w+_g\d+)_c\d+")
_UCF11_CLIP = re.compile(r"(v_[a-z_]+_\d\d)_\d\d")
# Body part, camera motion, people, viewpoint, quality and clip number follow the source's name.
HMDB51_TAGS = re.compile(r"_[a-z]_[cn]m_np\d+_[a-z]+_[a-z]+_\d+$")
_KINETICS_CLIP = re.compile(r"([\w-]{11})_(\d{6})_(\d{6})", re.ASCII)
# Further apart, the two numbers are a date and a time.
_LONGEST_KINETICS_CLIP = 600
# As PySceneDetect and LosslessCut name them.
_CUT = re.compile(r"(.+?)(?:-Scene-\d+|(?:-\d\d\.\d\d\.\d\d\.\d{3}){2}(?:-seg\d+)?|-seg\d+)")
# GX010123 and GX020123, or GOPR0123 and GP010123, are chapters of GoPro recording 0123.
_GOPRO_CHAPTER = re.compile(r"(?:G[XHP]\d\d|GOPR)(\d{4})", re.IGNORECASE)
# A name, or the end of one, for another camera, part, rendering, size or degradation.
_VIEW = re.compile(
    r"(^|[-_/])((left|right)(_repeater|_pillar)?|front|back|rear|(?<=\d{6}_)[nepm][fr]"
    r"|image_0?[0-3]|(cam|camera|view)[-_ ]?\d+|(?<=[^/][-_])part[-_ ]?[1-9]|clean|final"
    r"|albedo|rgb|color|depth"
    r"|(sharp|blur)(_(gamma|bicubic|comp|jpeg))?|\d{3,4}p|full-resolution|[lh]r|x[2-8])"
    r"(?=/|$)",
    re.IGNORECASE,
)


def hmdb51_source(name: str, label: str) -> str:
    """One film gives clips to several classes, so this leaves the class out."""
    return HMDB51_TAGS.sub("", name).removesuffix(f"_{label}")


def recording_of(clip: str) -> str:
    """`clip` is a path without its suffix. A recording's clips may lie in several splits."""
    *folders, name = clip.split("/")
    if ucf := UCF101_CLIP.fullmatch(name) or _UCF11_CLIP.fullmatch(name):
        return ucf[1]
    kinetics = _KINETICS_CLIP.fullmatch(name)
    if kinetics and 0 < int(kinetics[3]) - int(kinetics[2]) <= _LONGEST_KINETICS_CLIP:
        return kinetics[1]
    if HMDB51_TAGS.search(name):
        return hmdb51_source(name, "".join(folders[-1:]))
    folders = [folder for folder in folders if not known_split(folder)]
    if chapter := _GOPRO_CHAPTER.fullmatch(name):
        return join(*folders, f"GoPro-{chapter[1]}")
    if cut := _CUT.fullmatch(name):
        return join(*folders, cut[1])
    return clip


def group_views(items: Sequence[Item]) -> None:
    scenes = [_VIEW.sub("", item.group).strip("/") for item in items]
    drawn = {
        item.group: scene
        for scene, item in zip(scenes, items, strict=True)
        if item.split in (None, "train")
    }
    views = [count for count in Counter(drawn.values()).values() if count > 1]
    # Cameras that make up nearly all of INPUT, with no other scene, may film different places.
    if len(drawn) > 1 and (len(views) != 1 or 3 * views[0] <= 2 * len(drawn)):
        for scene, item in zip(scenes, items, strict=True):
            item.group = scene or item.group
