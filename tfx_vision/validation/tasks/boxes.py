"""Boxes that no detector could learn."""

from collections.abc import Iterator

import numpy as np

from tfx_vision.media.geometry import Array
from tfx_vision.schemas.fields import HEIGHT, WIDTH
from tfx_vision.schemas.manifest import Labels
from tfx_vision.schemas.tasks.boxes import CORNERS, LABELS
from tfx_vision.validation.anomalies import Anomaly
from tfx_vision.validation.drawing import Example, with_boxes
from tfx_vision.validation.facts import Facts
from tfx_vision.validation.tiny_boxes import flag_thin_boxes


def degenerate_boxes(facts: Facts) -> Iterator[Anomaly]:
    owners = facts.owners(LABELS)
    y1, x1, y2, x2 = map(facts.values, CORNERS)
    sides = np.stack(
        [(y2 - y1) * facts.values(HEIGHT)[owners], (x2 - x1) * facts.values(WIDTH)[owners]], 1
    )
    return flag_thin_boxes(facts, sides, owners)


CHECKS = (degenerate_boxes,)


def panels(example: Example, labels: Labels) -> list[Array]:
    real = example["box_mask"]
    return [with_boxes(example["image"], example["boxes"][real], example["classes"][real])]
