"""A column headed `name`, which may be the class's name, or a picture's or a person's."""

from collections import Counter

from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings
from tfx_vision.layouts.tables import LABEL_HEADERS, Table, has_value

_VAGUE_HEADERS = ("name", "object")
_PLAIN_HEADERS = (*(h for h in LABEL_HEADERS if h not in _VAGUE_HEADERS), "labels", "diagnosis")


def settle_label_column(table: Table, found: Findings) -> None:
    """A later table follows the first, since its labels may be only placeholders."""
    vague = table.columns.get("label")
    if vague is None or not table.header or table.header[vague] not in _VAGUE_HEADERS:
        return
    if found.label_header is None or found.label_header not in table.header:
        other = table.place_of(_PLAIN_HEADERS)
        found.label_header = table.header[vague if other is None else _choose(table, vague, other)]
    table.columns["label"] = table.header.index(found.label_header)
    found.notes.append(f"Column {found.label_header} gives the classes.")


def _choose(table: Table, vague: int, other: int) -> int:
    """Where the two disagree, the one whose values repeat."""
    rows = ((cells[vague], cells[other]) for _, cells in table.rows(Findings()))
    pairs = Counter(pair for pair in rows if all(map(has_value, pair)))
    names, others = (len({pair[side] for pair in pairs}) for side in (0, 1))
    if len(pairs) == names == others or others == 1:
        return vague
    if (2 * names > pairs.total()) == (2 * others > pairs.total()):
        raise BadItem(
            f"could have its classes in {table.header[vague]} or in {table.header[other]}, "
            "which disagree. Head the right one `label`",
            table.path,
        )
    return vague if names < others else other
