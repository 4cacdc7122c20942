"""An annotation row's box, moved with its image."""

from collections.abc import Sequence

from tfx_vision.conversion.converter import Log
from tfx_vision.errors import BadItem
from tfx_vision.media.geometry import Placement
from tfx_vision.schemas.options import Size

# Rounding in an exporter, not a box that overshoots.
_TOLERANCE = 1e-6


def as_fractions(box: Sequence[float], size: Sequence[float]) -> list[float]:
    return [edge / side for edge, side in zip(box, (*size, *size), strict=True)]


def place_box(
    fractions: Sequence[float], source: Size, placement: Placement, log: Log
) -> list[float] | None:
    """y1,x1,y2,x2 in stored pixels; None if `--fit crop` cut the box away."""
    y1, x1, y2, x2 = fractions
    if min(y2, x2) <= 0 or max(y1, x1) >= 1:
        raise BadItem(
            f"the box lies outside its {source[1]}x{source[0]} image; correct or remove the row"
        )
    if min(y1, x1) < -_TOLERANCE or max(y2, x2) > 1 + _TOLERANCE:
        log.counts["boxes clipped to their image"] += 1
    box = placement.box(fractions)
    if box[2] <= box[0] or box[3] <= box[1]:
        log.counts["boxes outside the crop left out"] += 1
        return None
    if placement.scaled != placement.output:
        whole = Placement(placement.scaled, placement.scaled).box(fractions)
        if any(box[i + 2] - box[i] < whole[i + 2] - whole[i] - _TOLERANCE for i in (0, 1)):
            log.counts["boxes cut by the crop"] += 1
    return box
