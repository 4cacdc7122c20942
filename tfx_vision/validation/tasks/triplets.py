"""Triplets that teach an interpolator nothing, or something wrong."""

from collections.abc import Iterator

import numpy as np

from tfx_vision.media.geometry import Array
from tfx_vision.schemas.manifest import Labels
from tfx_vision.schemas.tasks.triplets import CUT, CUT_ABOVE, MOTION, STATIC_BELOW
from tfx_vision.validation.anomalies import Anomaly
from tfx_vision.validation.drawing import Example
from tfx_vision.validation.facts import Facts


def static_triplets(facts: Facts) -> Iterator[Anomaly]:
    motion = facts.values(MOTION)
    description = "Nothing moves in {n} triplets. --drop-static leaves them out."
    still = np.flatnonzero(motion < STATIC_BELOW)
    return facts.flag(
        "static_triplets", "warning", description, still, lambda i: f"motion {motion[i]:.0f}"
    )


def scene_cuts(facts: Facts) -> Iterator[Anomaly]:
    cut = facts.values(CUT)
    description = "{n} triplets straddle a scene cut. --drop-cuts leaves them out."
    return facts.flag(
        "scene_cuts",
        "warning",
        description,
        np.flatnonzero(cut > CUT_ABOVE),
        lambda i: f"cut {cut[i]:.2f}",
    )


CHECKS = (static_triplets, scene_cuts)


def panels(example: Example, labels: Labels) -> list[Array]:
    middle = example["frameT"]
    return [
        example["frame0"],
        middle if middle.ndim == 3 else middle[len(middle) // 2],
        example["frame1"],
    ]
