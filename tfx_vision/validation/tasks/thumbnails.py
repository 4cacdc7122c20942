"""Thumbnail boxes that could show nothing."""

from collections.abc import Iterator

import numpy as np

from tfx_vision.media.geometry import Array
from tfx_vision.schemas.manifest import Labels
from tfx_vision.schemas.tasks.thumbnails import BOX
from tfx_vision.validation.anomalies import Anomaly
from tfx_vision.validation.drawing import Example, with_boxes
from tfx_vision.validation.facts import Facts
from tfx_vision.validation.tiny_boxes import flag_thin_boxes


def degenerate_boxes(facts: Facts) -> Iterator[Anomaly]:
    boxes = facts.values(BOX)
    return flag_thin_boxes(facts, boxes[:, 2:] - boxes[:, :2], np.arange(len(boxes)))


CHECKS = (degenerate_boxes,)


def panels(example: Example, labels: Labels) -> list[Array]:
    return [with_boxes(example["image"], [example["gt_bbox"]], [3])]
