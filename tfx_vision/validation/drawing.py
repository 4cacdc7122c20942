"""Overlays that show whether labels line up with their pixels."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from tfx_vision.media.geometry import Array

Example = Mapping[str, Any]
"""One row of a uint8 batch, as NumPy."""


def class_colours(ids: Array) -> Array:
    # Hues a golden angle apart keep neighbouring ids distinct.
    hue = (np.asarray(ids, np.int64) * 69 % 180).astype(np.uint8)
    hsv = np.stack([hue, np.full_like(hue, 230), np.full_like(hue, 255)], -1)
    return cv2.cvtColor(hsv.reshape(-1, 1, 3), cv2.COLOR_HSV2RGB).reshape(hsv.shape)


def with_mask(image: Array, ids: Array, void: int | None) -> Array:
    """Tints each class, outlines its edges, and darkens void."""
    tinted = cv2.addWeighted(image, 0.55, class_colours(ids), 0.45, 0)
    tinted[ids == void] = image[ids == void] // 4
    tinted[:-1, :-1][(ids[1:, :-1] != ids[:-1, :-1]) | (ids[:-1, 1:] != ids[:-1, :-1])] = 255
    return tinted


def with_boxes(image: Array, boxes: Sequence[Array] | Array, ids: Sequence[int] | Array) -> Array:
    drawn = image.copy()
    for box, class_id in zip(boxes, ids, strict=True):
        y1, x1, y2, x2 = (round(float(edge)) for edge in box)
        cv2.rectangle(drawn, (x1, y1), (x2 - 1, y2 - 1), class_colours(np.array(class_id)).tolist())
    return drawn


def flow_colours(flow: Array, valid: Array) -> Array:
    """Hue is direction and saturation is length; still is white and unknown is black."""
    length, angle = cv2.cartToPolar(flow[..., 0], flow[..., 1], angleInDegrees=True)
    hsv = [angle / 2, 255 * length / max(float(length.max()), 1e-6), 255 * (valid[..., 0] > 0)]
    return cv2.cvtColor(np.stack(hsv, -1).astype(np.uint8), cv2.COLOR_HSV2RGB)
