"""The column of a table that gives each row's split."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tfx_vision.errors import BadItem, UsageError
from tfx_vision.layouts.base import Findings
from tfx_vision.layouts.tables import Table, plain
from tfx_vision.schemas.options import SPLIT_NAME, known_split

_USUAL_HEADERS = ("split", "set", "subset")
# A bare `train` or `valid` may be a class or a verdict.
_FLAG_HEADER = re.compile(r"(?:is|(?=test))(\w+?)(?:image|set)?")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# As a folder's name, these could be anything. The last two are FER-2013's.
_CELL_NAMES = {"dev": "eval", "holdout": "test", "publictest": "eval", "privatetest": "test"}
# CelebA's.
_PARTITIONS = {"0": "train", "1": "eval", "2": "test"}


class SplitColumn(NamedTuple):
    header: str
    place: int
    meaning: Callable[[str], str | None]

    def read(self, cells: Sequence[str]) -> str:
        if split := self.meaning(cells[self.place]):
            return split
        raise BadItem(
            f"{cells[self.place]!r} is not a split; write train, eval or test, "
            "or name the column with --split-column"
        )


def split_in_cell(cell: str) -> str | None:
    return known_split(cell) or _CELL_NAMES.get(cell.lower())


def find_split_column(table: Table, name: str | None) -> SplitColumn | None:
    """The one that the user names; one with a usual header; or one whose cells name splits."""
    place = table.place_of([plain(name)] if name else _USUAL_HEADERS)
    headers = _headers(table)
    if name in headers and not table.header:
        place = headers.index(name)
    if place is not None:
        header = headers[place]
        return SplitColumn(header, place, _flag(header) or (_any_name if name else split_in_cell))
    if name:
        raise UsageError(f"{table.path} has no column {name!r}. It has: {', '.join(headers)}")
    found = list(_by_content(table))
    if len(found) > 1:
        rivals = " and ".join(each.header for each in found)
        raise UsageError(
            f"In {table.path}, {rivals} could each give the splits. Name one with --split-column."
        )
    return found[0] if found else None


def _headers(table: Table) -> list[str]:
    return table.header or [str(number + 1) for number in range(table.width)]


def _by_content(table: Table) -> Iterator[SplitColumn]:
    """A few cells may be wrong; their rows are then rejected. Other columns soon drop out."""
    tallies = {
        SplitColumn(header, place, _flag(header) or split_in_cell): Counter[str | None]()
        for place, header in enumerate(_headers(table))
        if place not in table.columns.values()
    }
    for number, (_, cells) in enumerate(table.rows(Findings()) if tallies else ()):
        for candidate, tally in list(tallies.items()):
            tally[candidate.meaning(cells[candidate.place])] += 1
            if tally[None] > 1 + number // 10:
                del tallies[candidate]
        if not tallies:
            return
    for candidate, tally in tallies.items():
        # Where most rows are valid, the word is about their quality.
        is_quality = candidate.header == "isvalid" and tally["eval"] > tally["train"]
        lacks_train = candidate.header == "partition" and 2 * tally["train"] <= tally.total()
        if len(tally.keys() - {None}) > 1 and not (is_quality or lacks_train):
            yield candidate


def _flag(header: str) -> Callable[[str], str | None] | None:
    """For fastai's `is_valid` and its like."""
    if header == "partition":
        return lambda cell: _PARTITIONS.get(cell) or split_in_cell(cell)
    match = _FLAG_HEADER.fullmatch(header)
    if not (split := match and known_split(match[1])):
        return None
    splits = {True: split, False: "eval" if split == "train" else "train", None: None}
    return lambda cell: splits[_FLAGS.get(cell.lower())] or known_split(cell)


def _any_name(cell: str) -> str | None:
    return known_split(cell) or (cell.lower() if SPLIT_NAME.fullmatch(cell) else None)
