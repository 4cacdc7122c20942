"""Classification needs only the checks that all labelled tasks share."""

from tfx_vision.media.geometry import Array
from tfx_vision.schemas.manifest import Labels
from tfx_vision.validation.drawing import Example

CHECKS = ()


def panels(example: Example, labels: Labels) -> list[Array]:
    return [example["image"]]
