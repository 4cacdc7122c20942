"""Folders that hold a video's frames or a patient's pictures, and so must stay in one split."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from tfx_vision.layouts.base import Findings, Item
from tfx_vision.schemas.options import Options

# Fewer are more often kinds of a class, such as day and night.
_MANY_FOLDERS = 5
_PART_OF = re.compile(
    # Roboflow names a video's frames `clip_mp4-12`, and VoTT `clip.mp4#t=1.2`.
    r"(.+?)[-_. ](?:(?:frame|slice|tile|patch)[-_ ]?|(?:mp4|mov|avi|mkv|webm)(?:[-_]|#t=))\d",
    re.IGNORECASE,
)
# As in `floor_tile_1`.
_MAY_BE_A_THING = re.compile(".(tile|patch)", re.IGNORECASE)


def folder_of(item: Item) -> str:
    """`a/clip7_frame12.jpg` counts as lying in a folder `a/clip7`."""
    folder, _, name = item.id.rpartition("/")
    whole = _PART_OF.match(name)
    return posixpath.join(folder, whole[1]) if whole else folder


def group_by_folder(
    items: Sequence[Item], folders: Collection[str], options: Options, found: Findings
) -> None:
    if not folders or found.grouped_by_column:
        return
    for item in items:
        if (folder := folder_of(item)) in folders:
            item.group = folder
    if not options.group_by:
        found.notes.append(
            f"Each folder or series of images, such as {min(folders)}, stays in one split, as a "
            "video or a patient must; --group-by '.+' draws each image apart."
        )


def folders_within_classes(
    items: Sequence[Item], labels: Callable[[Item], Iterable[str | None]]
) -> set[str]:
    """Those that share a class: frames and slices always, others if some class has many."""
    by_class, series = defaultdict(set), set()
    for item in items:
        folder = folder_of(item)
        if folder != item.id.rpartition("/")[0] and not _MAY_BE_A_THING.match(item.id, len(folder)):
            series.add(folder)
        for label in filter(None, labels(item)):
            by_class[item.split, label].add(folder)
    classes = {label.lower() for _, label in by_class}
    parents = {posixpath.dirname(folder) for each in by_class.values() for folder in each}
    inner = [
        {folder for folder in each - parents if posixpath.basename(folder).lower() not in classes}
        for each in by_class.values()
    ]
    if max(map(len, inner), default=0) < _MANY_FOLDERS:
        inner = [each & series for each in inner]
    return {folder for each in inner if len(each) > 1 for folder in each}
