"""The column of a table that gives each row's split."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tfx_vision.errors import BadItem, UsageError
from tfx_vision.layouts.base import Findings
from tfx_vision.layouts.tables import Table, column, plain
from tfx_vision.schemas.options import known_split

_USUAL_HEADERS = ("split", "set", "subset")
_FLAG_HEADER = re.compile(r"is(\w+?)(?:image|set)?")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class SplitColumn(NamedTuple):
    place: int
    meaning: Callable[[str], str | None]

    def read(self, cells: Sequence[str]) -> str:
        if split := self.meaning(cells[self.place]):
            return split
        raise BadItem(
            f"{cells[self.place]!r} is not a split; write train, eval or test, "
            "or name the column with --split-column"
        )


def find_split_column(table: Table, name: str | None) -> SplitColumn | None:
    """The one that the user names; one with a usual header; or one whose cells name splits."""
    place = column(table.header, [plain(name)] if name else _USUAL_HEADERS)
    if place is not None:
        return SplitColumn(
            place, _flag(table.header[place]) or (_any_name if name else known_split)
        )
    if name:
        raise UsageError(
            f"{table.path} has no column {name!r}. It has: {', '.join(table.header) or 'no header'}"
        )
    found = list(_by_content(table))
    if len(found) > 1:
        headers = " and ".join(table.header[each.place] for each in found)
        raise UsageError(
            f"In {table.path}, {headers} could each give the splits. Name one with --split-column."
        )
    return found[0] if found else None


def _by_content(table: Table) -> Iterator[SplitColumn]:
    for place, header in enumerate(table.header):
        if place not in table.columns.values():
            candidate = SplitColumn(place, _flag(header) or known_split)
            if _gives_splits(candidate, table):
                yield candidate


def _gives_splits(candidate: SplitColumn, table: Table) -> bool:
    """A few cells may be wrong; their rows are then rejected. Other columns soon fail."""
    splits, wrong = Counter[str](), 0
    for number, (_, cells) in enumerate(table.rows(Findings())):
        if split := candidate.meaning(cells[candidate.place]):
            splits[split] += 1
        elif (wrong := wrong + 1) > 1 + number // 10:
            return False
    # Where most rows are valid, the word is about their quality.
    is_quality = table.header[candidate.place] == "isvalid" and splits["eval"] > splits["train"]
    return len(splits) > 1 and not is_quality


def _flag(header: str) -> Callable[[str], str | None] | None:
    """For fastai's `is_valid` and its like."""
    match = _FLAG_HEADER.fullmatch(header)
    if not (split := match and known_split(match[1])):
        return None
    splits = {True: split, False: "eval" if split == "train" else "train", None: None}
    return lambda cell: splits[_FLAGS.get(cell.lower())]


def _any_name(cell: str) -> str | None:
    is_plain = re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", cell)
    return known_split(cell) or (cell.lower() if is_plain else None)
