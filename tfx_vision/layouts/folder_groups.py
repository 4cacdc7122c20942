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
_FEW_STUDIES = 4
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
    """The group of each class's folders: itself, or the patient's folder that holds it."""
    groups = {folder: folder for folder in itertools.chain(*classes)}
    while True:
        holders = [_holders({groups[folder] for folder in folders}) for folders in classes]
        if max(map(len, holders), default=0) < MANY_FOLDERS:
            break
        for folders, parents in zip(classes, holders, strict=True):
            for folder in folders:
                if (parent := groups[folder].rpartition("/")[0]) in parents:
                    groups[folder] = parent
    named = {top: recording_of(top) for top in set(groups.values())}
    return named | {folder: named[top] for folder, top in groups.items()}


def _holders(folders: Collection[str]) -> set[str]:
    """Their parents, if those hold a few studies or views each, not a category's many videos."""
    parents = {folder.rpartition("/")[0] for folder in folders} - {""}
    names = {folder.rpartition("/")[2] for folder in folders}
    hold_few = len(folders) <= _FEW_STUDIES * len(parents) or len(names) < len(parents)
    return parents if len(parents) > 1 and hold_few else set()


def groups_within_classes(
    items: Sequence[Item], labels: Callable[[Item], Iterable[str | None]]
) -> dict[str, str]:
    """Of folders that share a class: frames and slices always, others if some class has many."""
    by_class, series, bare = defaultdict(set), set(), set()
    for item in items:
        folder = folder_of(item)
        if folder != item.id.rpartition("/")[0] and not _MAY_BE_A_THING.match(item.id, len(folder)):
            series.add(folder)
        if item.split != "test":
            bare.add(folder)
        for label in filter(None, labels(item)):
            by_class[item.split, label].add(folder)
    bare -= set().union(*by_class.values())
    if not by_class:
        # With no class to go by, `animals` and `food` are more likely kinds than videos.
        bare = {folder for folder in bare if folder in series or folder[-1:].isdigit()}
    classes = {label.lower() for _, label in by_class}
    # `patient7/benign` is the patient's, unless most classes lie in just one such folder.
    owners = {}
    for folder in set().union(*by_class.values()):
        above, _, name = folder.rpartition("/")
        owners[folder] = above if name.lower() in classes else folder
    spread = {label for (_, label), each in by_class.items() if len({owners[f] for f in each}) > 1}
    if 2 * len(spread) < len(classes):
        owners = {folder: owner for folder, owner in owners.items() if folder == owner}
    # The folders without a class, or without objects, are as one more class.
    owners |= {folder: folder for folder in bare}
    parents = {owner.rpartition("/")[0] for owner in owners.values()}
    inner = [
        {owners[f] for f in each if f in owners} - parents for each in (*by_class.values(), bare)
    ]
    if max(map(len, inner)) < MANY_FOLDERS:
        inner = [each & series for each in inner]
    # A class that lies in one folder must reach training. A lone video of nothing need not.
    shared = [each for each in inner if len(each) > 1]
    groups = outermost_groups([*shared, bare & series] if shared else [])
    return {folder: groups[owner] for folder, owner in owners.items() if owner in groups}
