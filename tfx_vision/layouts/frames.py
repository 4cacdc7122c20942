"""Folders of numbered frames."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from natsort import natsort_keygen

from tfx_vision.layouts.base import Findings, Item, Layout, own_split
from tfx_vision.layouts.tree import Entry, Tree, join
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.schemas.options import Options

_LAST_NUMBER = re.compile(r"(.*?)(\d+)(\D*)")
_natural = natsort_keygen()


def frames_in(tree: Tree, folder: str | None) -> list[Entry]:
    return sorted(tree.children(folder, IMAGE_SUFFIXES), key=lambda entry: _natural(entry.base))


def frame_number(entry: Entry) -> int | None:
    match = _LAST_NUMBER.fullmatch(entry.stem)
    return int(match[2]) if match else None


def _sequences(frames: list[Entry], found: Findings) -> dict[str, list[Entry]]:
    """Keeps `left_001.png` and `right_001.png` apart when they share a folder."""
    by_pattern = defaultdict(list)
    for entry in frames:
        if match := _LAST_NUMBER.fullmatch(entry.stem):
            by_pattern[f"{match[1]}#{match[3]}"].append(entry)
    numbered = sum(map(len, by_pattern.values()))
    if not by_pattern or numbered < 2 * len(by_pattern):
        return {"": frames}
    found.counts["images without a frame number left out"] += len(frames) - numbered
    return {"": by_pattern.popitem()[1]} if len(by_pattern) == 1 else by_pattern


def _breaks(frames: list[Entry]) -> list[int]:
    """Places of frames that follow a gap in otherwise even numbering."""
    numbers = [frame_number(entry) or 0 for entry in frames]
    steps = [after - before for before, after in itertools.pairwise(numbers)]
    usual, count = Counter(steps).most_common(1)[0] if steps else (0, 0)
    if usual < 1 or 2 * count <= len(steps):
        return []
    # Timestamps in milliseconds alternate between neighbouring steps, such as 33 and 34.
    return [place + 1 for place, step in enumerate(steps) if step > 1.5 * usual]


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    """`Item.data` lists the places of frames that follow a gap."""
    for folder in tree.walk():
        for pattern, frames in _sequences(frames_in(tree, folder), found).items():
            if frames:
                name, breaks = join(folder, pattern) or "frames", _breaks(frames)
                found.counts["gaps in frame numbers, which no example spans"] += len(breaks)
                files = tuple(entry.file for entry in frames)
                yield Item(name, folder or name, files, data=breaks, split=own_split(folder))


LAYOUT = Layout(
    "frames",
    "a folder of numbered images for each video",
    lambda tree: not tree.file and any(tree.files(IMAGE_SUFFIXES)),
    scan,
)
