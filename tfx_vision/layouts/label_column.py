"""A column headed `name`, which may be the class's name, or a picture's or a person's."""

from collections import Counter

from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings
from tfx_vision.layouts.tables import LABEL_HEADERS, Table

_VAGUE_HEADERS = ("name", "object")
_PLAIN_HEADERS = (*(h for h in LABEL_HEADERS if h not in _VAGUE_HEADERS), "labels", "diagnosis")


def settle_label_column(table: Table, found: Findings) -> None:
    """Beside another column of classes that disagrees, the one whose values repeat counts."""
    vague = table.columns.get("label")
    if vague is None or not table.header or table.header[vague] not in _VAGUE_HEADERS:
        return
    if (other := table.place_of(_PLAIN_HEADERS)) is not None:
        rows = table.rows(Findings())
        pairs = Counter((cells[vague], cells[other]) for _, cells in rows if cells[vague])
        names, others = (len({pair[side] for pair in pairs}) for side in (0, 1))
        if not (len(pairs) == names == others or others == 1):
            if (2 * names > pairs.total()) == (2 * others > pairs.total()):
                raise BadItem(
                    f"could have its classes in {table.header[vague]} or in {table.header[other]}, "
                    "which disagree. Head the right one `label`",
                    table.path,
                )
            table.columns["label"] = vague if names < others else other
    found.notes.append(f"Column {table.header[table.columns['label']]} gives the classes.")
