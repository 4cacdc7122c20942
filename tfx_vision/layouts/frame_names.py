"""Which sequence a picture belongs to, and when in it, from the numbers in its name."""

import calendar
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from natsort import natsort_keygen

from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings, image_group
from tfx_vision.layouts.tree import Entry, Tree, suffix_of
from tfx_vision.media.images import IMAGE_SUFFIXES

Number = int | Decimal
"""A Decimal is a time in seconds. An int may be a time too."""


class Frame(NamedTuple):
    number: Number
    entry: Entry


Sequences = dict[str, list[Frame]]
"""Each by its frames' name, with # for their number."""

_STRAYS = "images outside any sequence of frames left out"
_natural = natsort_keygen()
_LAST_NUMBER = re.compile(r"(\d+)\D*$")
_ANY_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_CAMERA = re.compile(r"(?<![a-z])(?:cam|camera|view)[-_ ]?$", re.IGNORECASE)
_CLOCK = r"(?:19|20)\d\d\D?(?:0[1-9]|1[0-2])(?:\D{0,4}\d\d){4}"


def _clock_seconds(text: str) -> Decimal:
    digits = re.sub(r"\D", "", text)
    fields = [int(digits[:4]), *(int(digits[at : at + 2]) for at in range(4, 14, 2))]
    return calendar.timegm(tuple(fields)) + Decimal(f"0.{digits[14:]}")


class _Reading(NamedTuple):
    """One way to take a name's digits: `value` reads the pattern's group, and `int` the rest."""

    pattern: re.Pattern[str]
    value: Callable[[str], Number]


_WHOLE_NUMBERS = _Reading(re.compile(r"(\d+)"), int)
_TIMES = (
    _Reading(re.compile(r"(\d+\.\d+)|\d+"), Decimal),
    # ROS's seconds and nanoseconds.
    _Reading(re.compile(r"(\d{10}[-_]\d{9})(?!\d)|\d+"), lambda text: int(text[:10] + text[11:])),
    _Reading(re.compile(rf"({_CLOCK})(?!\d)|\d+"), _clock_seconds),
    _Reading(re.compile(rf"({_CLOCK}\D?\d+)|\d+"), _clock_seconds),
)


def frames_in(tree: Tree, folder: str | None) -> list[Entry]:
    return sorted(tree.children(folder, IMAGE_SUFFIXES), key=lambda entry: _natural(entry.base))


def last_number(entry: Entry) -> int | None:
    match = _LAST_NUMBER.search(entry.stem)
    return int(match[1]) if match else None


def sequences_in(tree: Tree, folder: str | None, found: Findings) -> Sequences:
    """Where the numbers show no sequence, the order of the names is one."""
    entries = frames_in(tree, folder)
    sequences = _by_number(entries)
    numbered = sum(map(len, sequences.values()))
    if not sequences or numbered < 2 * len(sequences):
        return {"#": _by_name(entries)} if entries else {}
    found.counts[_STRAYS] += len(entries) - numbered
    return sequences


def as_one_sequence(sequences: Sequences, found: Findings) -> list[Frame]:
    """For a folder that holds one video. Raises BadItem if the order of its frames is in doubt."""
    runs = [frames for frames in sequences.values() if len(frames) > 1]
    if len(runs) == 1:
        found.counts[_STRAYS] += len(sequences) - 1
        return require_distinct(runs[0])
    entries = [frame.entry for frames in sequences.values() for frame in require_distinct(frames)]
    for before, after in itertools.pairwise(entries):
        if _natural(before.base) > _natural(after.base):
            reason = f"belongs to another sequence than {before.base}; move one of the two away"
            raise BadItem(reason, after.file.path)
    return _by_name(entries)


def require_distinct(frames: list[Frame]) -> list[Frame]:
    for before, after in itertools.pairwise(frames):
        if before.number == after.number:
            reason = f"has the same frame number as {before.entry.base}; keep one of them"
            raise BadItem(reason, after.entry.file.path)
    return frames


def _by_name(entries: Sequence[Entry]) -> list[Frame]:
    numbers = [last_number(entry) or 0 for entry in entries]
    rises = all(before < after for before, after in itertools.pairwise(numbers))
    return list(map(Frame, numbers if rises else itertools.count(1), entries))


def _by_number(entries: Sequence[Entry]) -> Sequences:
    by_shape: dict[str, dict[Entry, str]] = defaultdict(dict)
    for entry in entries:
        stem = image_group(entry.stem)
        if (shape := _ANY_NUMBER.sub("/", stem)) != stem:
            by_shape[shape][entry] = stem
    sequences: Sequences = {}
    for stems in by_shape.values():
        # `12.5` is a time, or frame 5 of shot 12. The right reading leaves the most even steps.
        names = "\n".join(stems.values())
        readings = [_WHOLE_NUMBERS, *(time for time in _TIMES if any(time.pattern.findall(names)))]
        sequences |= max((_read(stems, reading) for reading in readings), key=_even_steps)
    return sequences


def _read(stems: dict[Entry, str], reading: _Reading) -> Sequences:
    matches = [list(reading.pattern.finditer(stem)) for stem in stems.values()]
    place = _frame_place(matches)
    by_name: Sequences = defaultdict(list)
    for (entry, stem), own in zip(stems.items(), matches, strict=True):
        match = own[place]
        number = reading.value(match[1]) if match[1] else int(match[0])
        by_name[f"{stem[: match.start()]}#{stem[match.end() :]}"].append(Frame(number, entry))
    sequences: Sequences = defaultdict(list)
    for name, frames in by_name.items():
        # `1.jpg` and `1.png` are two sequences, often pictures and their masks.
        has_twins = len({frame.number for frame in frames}) < len(frames)
        for frame in sorted(frames, key=lambda frame: frame.number):
            sequences[name + (suffix_of(frame.entry.name) if has_twins else "")].append(frame)
    return sequences


def _frame_place(matches: Sequence[Sequence[re.Match[str]]]) -> int:
    """Of the last number that varies and is not a camera's: `0001_1080p`, `0001_cam2`."""
    for place in range(-1, -min(map(len, matches)) - 1, -1):
        first = matches[0][place]
        is_camera = _CAMERA.search(first.string[: first.start()])
        if not is_camera and any(own[place][0] != first[0] for own in matches):
            return place
    return -1


def _steps(frames: Sequence[Frame]) -> list[Number]:
    return [after.number - before.number for before, after in itertools.pairwise(frames)]


def _usual_step(steps: Sequence[Number]) -> tuple[Number, int]:
    """The median, and how many steps are within a quarter of it: real clocks jitter."""
    usual = sorted(steps)[(len(steps) - 1) // 2] if steps else 0
    return usual, sum(3 * usual < 4 * step < 5 * usual for step in steps)


def _even_steps(sequences: Sequences) -> int:
    return _usual_step([step for frames in sequences.values() for step in _steps(frames)])[1]


def places_after_gaps(frames: Sequence[Frame]) -> list[int]:
    """There are none where the numbering is mostly uneven anyway."""
    steps = _steps(frames)
    usual, even = _usual_step(steps)
    gaps = [place for place, step in enumerate(steps, 1) if 2 * step > 3 * usual]
    return gaps if 2 * even > len(steps) else []
