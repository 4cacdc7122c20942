"""Flow that cannot be true."""

from collections.abc import Iterator

import numpy as np

from tfx_vision.media.geometry import Array
from tfx_vision.schemas.fields import HEIGHT, WIDTH
from tfx_vision.schemas.manifest import Labels
from tfx_vision.schemas.tasks.flow import MAX_FLOW, NON_FINITE, TRUTH_LAYOUTS
from tfx_vision.validation.anomalies import Anomaly
from tfx_vision.validation.drawing import Example, flow_colours
from tfx_vision.validation.facts import Facts


def non_finite_flow(facts: Facts) -> Iterator[Anomaly]:
    counts = facts.values(NON_FINITE)
    description = (
        "{n} clips came with NaN or infinite flow, stored as unknown. Restore the files, "
        "or write 1e9 for unknown."
    )
    return facts.flag(
        "non_finite_flow",
        "error",
        description,
        np.flatnonzero(counts),
        lambda i: f"{counts[i]} vectors",
    )


def implausible_flow(facts: Facts) -> Iterator[Anomaly]:
    longest = facts.values(MAX_FLOW)
    # An estimator can stray at a cut, which is no fault of the files.
    is_given = facts.dataset.manifest.layout in (*TRUTH_LAYOUTS, "tfrecords")
    return facts.flag(
        "implausible_flow",
        "error" if is_given else "warning",
        "{n} clips hold flow longer than the frame's diagonal. Check its unit and byte order.",
        np.flatnonzero(longest > np.hypot(facts.values(HEIGHT), facts.values(WIDTH))),
        lambda i: f"{longest[i]:.0f} pixels",
    )


CHECKS = (non_finite_flow, implausible_flow)


def panels(example: Example, labels: Labels) -> list[Array]:
    return [*example["video"][:2], flow_colours(example["motion"][0], example["valid"][0])]
