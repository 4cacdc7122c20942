"""Masks that hold no label."""

from collections.abc import Iterator

import numpy as np

from tfx_vision.media.geometry import Array
from tfx_vision.schemas.manifest import Labels
from tfx_vision.schemas.tasks.segmentation import VOID_SHARE
from tfx_vision.validation.anomalies import Anomaly
from tfx_vision.validation.drawing import Example, with_mask
from tfx_vision.validation.facts import Facts


def void_masks(facts: Facts) -> Iterator[Anomaly]:
    empty = (facts.values(VOID_SHARE) == 1) & facts.info.labelled
    return facts.flag(
        "void_masks",
        "error" if empty.all() else "warning",
        "{n} masks are all void. Label them, or check --void-label and --label-map.",
        np.flatnonzero(empty),
        lambda _: f"all {facts.dataset.labels.void}",
    )


CHECKS = (void_masks,)


def panels(example: Example, labels: Labels) -> list[Array]:
    return [example["image"], with_mask(example["image"], example["label"][..., 0], labels.void)]
