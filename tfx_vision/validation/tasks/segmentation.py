"""Masks that hold no label, or only one."""

from collections.abc import Iterator

import numpy as np

from tfx_vision.media.geometry import Array
from tfx_vision.schemas.manifest import Labels
from tfx_vision.schemas.tasks.segmentation import VOID_SHARE
from tfx_vision.validation.anomalies import Anomaly
from tfx_vision.validation.drawing import Example, with_mask
from tfx_vision.validation.facts import Facts

_FEWEST_MASKS = 10


def void_masks(facts: Facts) -> Iterator[Anomaly]:
    empty = (facts.values(VOID_SHARE) == 1) & facts.info.labelled
    return facts.flag(
        "void_masks",
        "error" if empty.all() else "warning",
        "{n} masks are all void. Label them, or check --void-label and --label-map.",
        np.flatnonzero(empty),
        lambda _: f"all {facts.dataset.labels.void}",
    )


def one_class(facts: Facts) -> Iterator[Anomaly]:
    ids = list(facts.info.statistics.class_counts)
    if facts.split == "train" and len(ids) == 1 and facts.info.records >= _FEWEST_MASKS:
        yield Anomaly(
            "one_class",
            "warning",
            facts.split,
            f"Every label is {facts.dataset.labels.name_of(ids[0])}, so there is nothing to learn. "
            "Check how the masks were exported.",
        )


CHECKS = (void_masks, one_class)


def panels(example: Example, labels: Labels) -> list[Array]:
    return [example["image"], with_mask(example["image"], example["label"][..., 0], labels.void)]
