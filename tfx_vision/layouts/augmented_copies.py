"""Flipped or turned copies that a dataset keeps beside their originals."""

import posixpath
import re
from collections.abc import Sequence

from tfx_vision.layouts.base import Findings, Item

_CHANGE = (
    r"(?:aug(?:mented)?|[hv]?flip(?:ped)?(?:[-_]?(?:lr|tb|ud|h|v))?|mirror(?:ed)?"
    r"|rot(?:ated?)?|\d+deg)"
)
_HAS_CHANGE = re.compile("aug|flip|mirror|rot|deg")
_MARKS = re.compile(rf"(?:[-_ ]{_CHANGE}(?:[-_]?\d+)?)+$|(?<![^/]){_CHANGE}\d*[-_ ](?=[^/]+$)")


def group_with_originals(items: Sequence[Item], found: Findings) -> None:
    """Only beside the original, since `black_rot_12` and `back_flip_3` are no copies."""
    marked = [item for item in items if _HAS_CHANGE.search(item.id.lower())]
    by_stem = {_stem(item): item for item in items} if marked else {}
    for item in marked:
        original = by_stem.get(_MARKS.sub("", _stem(item)), item)
        if original.group != item.group:
            item.group = original.group
            found.counts["augmented copies kept with their originals"] += 1


def _stem(item: Item) -> str:
    return posixpath.splitext(item.id)[0].lower()
