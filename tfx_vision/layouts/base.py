"""What a layout is, and what it produces."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.manifest import Reject
from tfx_vision.schemas.options import known_split
from tfx_vision.storage import File


class Item(msgspec.Struct, array_like=True, gc=False):
    """One unit of work, such as a video or an image with its mask."""

    id: str
    group: str
    files: tuple[File, ...]
    """The pictures. Two items whose `files` hold the same bytes are copies."""
    annotations: tuple[File, ...] = ()
    data: Any = None
    """Whatever else the task's converter needs, as plain values."""
    split: str | None = None
    """The dataset's own split, if it has any."""
    labelled: bool = True
    units: int = 1
    """How many rows, frames or records it counts as, towards the share of rejects."""
    table: str | None = None
    lines: tuple[int, ...] = ()
    """Where its rows stand in `table`."""
    bundle: str | None = None
    """Items of one bundle go to one worker, in order."""
    size: int = 0

    def __post_init__(self) -> None:
        self.size = self.size or sum(file.size for file in self.files + self.annotations)

    @property
    def main_path(self) -> str:
        return (self.files or self.annotations)[0].path


@dataclass
class Findings:
    """What a scan learns besides its items."""

    rejects: list[Reject] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    classes_seen: set[str] = field(default_factory=set)
    class_names: list[str] | None = None
    """The layout's own classes, in id order."""
    void_label: int | None = None
    label_map: dict[int, int] = field(default_factory=dict)
    color_table: dict[int, int] = field(default_factory=dict)
    label_header: str | None = None
    """Where a table left a choice of columns."""
    grouped_by_column: bool = False
    owners: set[str] = field(default_factory=set)
    """Groups that a table names, such as patients."""
    names_people: bool = False
    """Whether those are people, and not just their studies or videos."""
    given_split: str | None = None
    """Of all that is being scanned, as `--test-input` gives it."""

    def reject(
        self, path: str, reason: str, line: int | None = None, partial: bool = False
    ) -> None:
        printable = path.encode(errors="backslashreplace").decode()
        self.rejects.append(Reject(printable, reason, line, partial))


@dataclass(frozen=True)
class Layout:
    name: str
    expects: str
    """Shown when no layout fits."""
    detect: Callable[[Tree], bool]
    scan: Callable[[Tree, Any, Findings], Iterable[Item]]
    may_be_wrapped: bool = field(default=True, kw_only=True)
    """Whether it is looked for in the folders that wrap all of INPUT's pictures."""


def own_split(name: str) -> str | None:
    """The split that a path's first folder names, as in `val/a.mp4`."""
    return known_split(name.partition("/")[0])


def split_in_name(name: str) -> str | None:
    """By its last word that names one, as in `train_data/kitti_valid_1.tfrecord`."""
    return next(filter(None, map(known_split, reversed(re.split(r"[\W_]", name)))), None)


def image_group(name: str) -> str:
    # Roboflow exports augmented copies of one picture as NAME.rf.HASH.jpg.
    return name.partition(".rf.")[0]
