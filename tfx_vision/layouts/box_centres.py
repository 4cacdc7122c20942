"""Telling whether a table's `x` and `y` are a box's corner or, as in YOLO, its centre."""

import contextlib
from collections.abc import Iterator, Sequence

from tfx_vision import storage
from tfx_vision.errors import BadItem, UsageError
from tfx_vision.layouts.base import Item
from tfx_vision.layouts.box_rows import Corners
from tfx_vision.limits import MAX_RECORD_BYTES
from tfx_vision.media.images import decode_image

_PROBED_IMAGES, _DECODED_IMAGES = 1000, 64
# How far rounding may take a box that ends at its image's edge.
_SLACK = 0.01


def refuse_unnamed_centres(items: Sequence[Item], are_fractions: bool, path: str) -> None:
    """Read as corners, such boxes stick out by up to half their size."""
    probed = items[:: len(items) // (_PROBED_IMAGES if are_fractions else _DECODED_IMAGES) + 1]
    boxes = [box for item in probed for box in _in_fractions(item)]
    as_corners = sum(max(y2, x2) > 1 + _SLACK for _, _, y2, x2 in boxes)
    as_centres = sum(
        min(3 * y1 - y2, 3 * x1 - x2) / 2 < -_SLACK or max(y1 + y2, x1 + x2) / 2 > 1 + _SLACK
        for y1, x1, y2, x2 in boxes
    )
    if as_corners > 10 * as_centres + 2:
        raise UsageError(
            f"In {path}, {as_corners} of {len(boxes)} boxes leave their image if x and y are "
            f"a corner, and {as_centres} if they are the centre. Add --columns cx=x,cy=y for the "
            "centre, or --columns x=x,y=y for the corner."
        )


def _in_fractions(item: Item) -> Iterator[Corners]:
    """Nothing for an image that cannot be read, which conversion rejects."""
    own_size, (file,) = None, item.files
    with contextlib.suppress(BadItem, OSError):
        for _, (y1, x1, y2, x2), are_fractions, stated in filter(None, item.data):
            if not (are_fractions or stated or own_size) and file.size <= MAX_RECORD_BYTES:
                data = storage.read_bytes(file.path)
                own_size = decode_image(data, lambda _: (1, 1), levels=(0, 65_535)).size
            height, width = stated or own_size or (1, 1)
            yield y1 / height, x1 / width, y2 / height, x2 / width
