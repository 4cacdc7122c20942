"""Folders that hold a video's frames or a patient's pictures, and so must stay in one split."""

import itertools
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from tfx_vision.layouts.base import Findings, Item
from tfx_vision.layouts.video_groups import recording_of
from tfx_vision.schemas.options import Options

# Fewer are more often kinds of a class, such as day and night.
MANY_FOLDERS = 5
_PART_OF = re.compile(
    # Roboflow names a video's frames `clip_mp4-12`, and VoTT `clip.mp4#t=1.2`.
    r"(.+?)[-_. ](?:(?:frame|slice|tile|patch)[-_ ]?|(?:mp4|mov|avi|mkv|webm)(?:[-_]|#t=))\d"
    # GTSRB has 30 frames of each sign.
    r"|((?:\d{5}_)?\d{5})_000[0-2]\d\.(?:ppm|png)$",
    re.IGNORECASE,
)
# As in `floor_tile_1`.
_MAY_BE_A_THING = re.compile(".(tile|patch)", re.IGNORECASE)


def folder_of(item: Item) -> str:
    """`a/clip7_frame12.jpg` counts as lying in a folder `a/clip7`."""
    folder, _, name = item.id.rpartition("/")
    whole = _PART_OF.match(name)
    return posixpath.join(folder, whole[1] or whole[2]) if whole else folder


def group_by_folder(
    items: Sequence[Item], groups: Mapping[str, str], options: Options, found: Findings
) -> None:
    """`groups` gives the group of each folder that has one."""
    if not groups or found.grouped_by_column:
        return
    for item in items:
        item.group = groups.get(folder_of(item), item.group)
    if not options.group_by:
        found.notes.append(
            f"Each folder or series of images, such as {min(groups.values())}, stays in one split, "
            "as a video or a patient must; --group-by '.+' draws each image apart."
        )


def outermost_groups(classes: Collection[Collection[str]]) -> dict[str, str]:
    """Each class's folders, cut at the first level that has many: a patient holds studies."""

    def first_level(folders: Collection[str], least: int) -> int:
        levels = range(1, deepest)
        return next((n for n in levels if len({_cut(f, n) for f in folders}) >= least), deepest)

    deepest = max((folder.count("/") + 1 for folder in itertools.chain(*classes)), default=0)
    usual = min((first_level(folders, MANY_FOLDERS) for folders in classes), default=0)
    groups = {}
    for folders in classes:
        level = max(usual, first_level(folders, 2))
        for folder in folders:
            top = _cut(folder, level)
            groups[folder] = groups[top] = recording_of(top)
    return groups


def _cut(folder: str, levels: int) -> str:
    return "/".join(folder.split("/")[:levels])


def groups_within_classes(
    items: Sequence[Item], labels: Callable[[Item], Iterable[str | None]]
) -> dict[str, str]:
    """Of folders that share a class: frames and slices always, others if some class has many."""
    by_class, series = defaultdict(set), set()
    for item in items:
        folder = folder_of(item)
        if folder != item.id.rpartition("/")[0] and not _MAY_BE_A_THING.match(item.id, len(folder)):
            series.add(folder)
        for label in filter(None, labels(item)):
            by_class[item.split, label].add(folder)
    classes = {label.lower() for _, label in by_class}
    # `patient7/benign` is the patient's.
    owners = {
        folder: above if name.lower() in classes else folder
        for folder in set().union(*by_class.values())
        for above, name in [posixpath.split(folder)]
    }
    parents = {posixpath.dirname(owner) for owner in owners.values()}
    inner = [{owners[folder] for folder in each} - parents for each in by_class.values()]
    if max(map(len, inner), default=0) < MANY_FOLDERS:
        inner = [each & series for each in inner]
    groups = outermost_groups([each for each in inner if len(each) > 1])
    return {folder: groups[owner] for folder, owner in owners.items() if owner in groups}
