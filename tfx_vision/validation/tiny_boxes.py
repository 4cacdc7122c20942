"""Boxes too thin to hold an object, for the tasks that have boxes."""

from collections.abc import Iterator

from tfx_vision.media.geometry import Array
from tfx_vision.validation.anomalies import Anomaly
from tfx_vision.validation.facts import Facts

# Just below 2, since fractions in float32 do not give whole pixels back.
_THINNEST = 1.99


def flag_thin_boxes(facts: Facts, sides: Array, owners: Array) -> Iterator[Anomaly]:
    """`sides` is [boxes, 2]: height and width in stored pixels."""
    thin = (sides < _THINNEST).any(axis=1)
    return facts.flag(
        "degenerate_boxes",
        "warning",
        "{n} examples hold a box under 2 pixels wide or high. Correct it, "
        "or store larger pictures.",
        owners[thin],
        lambda i: "{1:.1f}x{0:.1f} pixels".format(*sides[thin & (owners == i)][0]),
    )
