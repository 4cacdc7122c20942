"""What the tracking layouts share."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.frame_names import Sequences, as_one_sequence
from tfx_vision.layouts.split_lists import as_listed
from tfx_vision.layouts.text import read_lines
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.layouts.video_groups import group_views, recording_of
from tfx_vision.limits import MAX_FRAMES_PER_VIDEO
from tfx_vision.schemas.options import Options, Size
from tfx_vision.storage import File


class Target(NamedTuple):
    """An object in `Item.files[place]`. The box is x, y, w, h from 0; None for a ready crop."""

    place: int
    track: str
    box: Sequence[float] | None
    source: str
    line: int | None = None
    frame_size: Size | None = None
    """As the annotation states it."""


@dataclass(frozen=True)
class TrackingLayout(Layout):
    targets: Callable[[Item, Findings], Iterable[Target]]


def sequence_item(
    name: str,
    sequences: Sequences,
    annotations: Iterable[Entry | None],
    split: str | None,
    found: Findings,
) -> Iterator[Item]:
    """One item, or a reject. `Item.data` is each frame's number."""
    try:
        frames = as_one_sequence(sequences, found)
    except BadItem as error:
        found.reject(error.path or name, str(error))
        return
    numbers = [frame.number for frame in frames]
    # A timestamp does not say how many frames lie between two others.
    if not all(isinstance(number, int) and number < MAX_FRAMES_PER_VIDEO for number in numbers):
        numbers = list(range(1, len(frames) + 1))
    yield Item(
        name or "sequence",
        recording_of(name) or "sequence",
        tuple(frame.entry.file for frame in frames),
        tuple(entry.file for entry in annotations if entry),
        data=numbers,
        split=split,
        units=max(len(frames), 1),
    )


Scan = Callable[[Tree, Options, Findings], Iterable[Item]]


def as_plain_folders(scan: Scan) -> Scan:
    """For the formats that people export their own videos in, with views and lists as they have."""

    def scan_and_place(tree: Tree, options: Options, found: Findings) -> Iterable[Item]:
        items = list(scan(tree, options, found))
        group_views(items)
        return as_listed(tree, items, found)

    return scan_and_place


def number_rows(file: File) -> Iterator[tuple[int, list[float]]]:
    """Rows of numbers, separated by commas, semicolons or white space, below any title."""
    started = False
    for line, text in read_lines(file):
        # Where semicolons or tabs separate, a comma between digits is a decimal point.
        if re.search(r"\d\"?[;\t]\"?-?\d", text):
            text = re.sub(r"(?<=\d),(?=\d)", ".", text)
        try:
            row = [float(cell) for cell in re.findall(r'[^\s,;"]+', text)]
        except ValueError:
            if started:
                raise BadItem(
                    f"line {line} is not a row of numbers; correct it", file.path
                ) from None
            continue
        started = True
        yield line, row


def stated_size(height: str | None, width: str | None) -> Size | None:
    """Some tools write 0 where they do not know it."""
    rows, columns = (
        int(text) if text and text.strip().isdecimal() else 0 for text in (height, width)
    )
    return (rows, columns) if rows and columns else None


def read_flags(item: Item, name: str, count: int) -> list[float] | None:
    """One number per frame from the annotation of this name, in rows or on one line."""
    for file in item.annotations:
        if file.path.lower().endswith(f"/{name}"):
            flags = [flag for _, row in number_rows(file) for flag in row]
            if len(flags) != count:
                raise BadItem(f"has {len(flags)} values for {count} boxes; restore it", file.path)
            return flags
    return None


def single_track(file: File, places: Sequence[int], track: str, origin: int) -> list[Target]:
    """A file with one x,y,w,h row for each of these frames, counted from `origin`."""
    rows = list(number_rows(file))
    if len(rows) != len(places):
        raise BadItem(
            f"has {len(rows)} boxes for {len(places)} frames, so they cannot be matched; "
            "restore the missing frames or rows",
            file.path,
        )
    return [
        Target(place, track, [value - origin for value in row[:2]] + row[2:], file.path, line)
        for place, (line, row) in zip(places, rows, strict=True)
    ]


def present(
    targets: Sequence[Target], absences: Sequence[Sequence[float] | None], found: Findings
) -> list[Target]:
    """Drops targets that any of the lists flags."""
    kept = [t for i, t in enumerate(targets) if not any(flags[i] for flags in absences if flags)]
    found.counts[ABSENT] += len(targets) - len(kept)
    return kept


ABSENT = "absent or ignored objects left out"
