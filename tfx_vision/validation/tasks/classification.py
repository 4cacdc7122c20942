"""Labels that contradict each other."""

from collections.abc import Iterator

import numpy as np

from tfx_vision.media.geometry import Array
from tfx_vision.schemas.fields import CHANNEL_SUM, SKETCH
from tfx_vision.schemas.manifest import Labels
from tfx_vision.schemas.tasks.classification import LABEL
from tfx_vision.validation.anomalies import Anomaly
from tfx_vision.validation.drawing import Example
from tfx_vision.validation.facts import Facts


def conflicting_labels(facts: Facts) -> Iterator[Anomaly]:
    pictures = np.hstack([facts.values(SKETCH), facts.values(CHANNEL_SUM)])
    order = np.argsort(np.bitwise_xor.reduce(pictures, axis=1), kind="stable")
    pictures, labels = pictures[order], facts.values(LABEL)[order]
    differs = (pictures[1:] == pictures[:-1]).all(axis=1) & (labels[1:] != labels[:-1])
    twins = dict(zip(order[1:][differs].tolist(), order[:-1][differs].tolist(), strict=True))
    return facts.flag(
        "conflicting_labels",
        "warning",
        "{n} examples repeat a picture under another class. Keep the copy whose class is right.",
        np.fromiter(twins, int),
        lambda i: f"same as {facts.offender(twins[i], '').source}",
    )


CHECKS = (conflicting_labels,)


def panels(example: Example, labels: Labels) -> list[Array]:
    return [example["image"]]
