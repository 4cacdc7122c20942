"""A column headed `name`, which may be the class's name, or a picture's or a person's."""

from tfx_vision.layouts.base import Findings
from tfx_vision.layouts.tables import LABEL_HEADERS, Table

_VAGUE_HEADERS = ("name", "object")
_PLAIN_HEADERS = (*(h for h in LABEL_HEADERS if h not in _VAGUE_HEADERS), "labels", "diagnosis")


def settle_label_column(table: Table, found: Findings) -> None:
    """Beside a column that plainly holds the classes, it counts only if it names just those."""
    vague = table.columns.get("label")
    if vague is None or not table.header or table.header[vague] not in _VAGUE_HEADERS:
        return
    if (place := table.place_of(_PLAIN_HEADERS)) is not None:
        pairs = {(cells[vague], cells[place]) for _, cells in table.rows(Findings())}
        pairs = {pair for pair in pairs if all(pair)}
        if not len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values())):
            table.columns["label"] = place
    found.notes.append(f"Column {table.header[table.columns['label']]} gives the classes.")
