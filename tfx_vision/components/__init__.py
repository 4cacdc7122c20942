"""TFX components. They need the `tfx` extra."""

from tfx_vision.extras import require_tfx

require_tfx("tfx_vision.components")

from tfx_vision.components.example_gen import (  # noqa: E402
    BoxExampleGen,
    ClassificationExampleGen,
    FlowClipExampleGen,
    SegmentationExampleGen,
    ThumbnailExampleGen,
    TrackingExampleGen,
    TripletExampleGen,
    VisionExampleGen,
)
from tfx_vision.components.report import VisionReport  # noqa: E402
from tfx_vision.components.statistics_gen import VisionStatisticsGen  # noqa: E402
from tfx_vision.components.trainer import VisionTrainer  # noqa: E402
from tfx_vision.components.transform import VisionTransform  # noqa: E402
from tfx_vision.components.validator import VisionExampleValidator, VisionGate  # noqa: E402

__all__ = [
    "BoxExampleGen",
    "ClassificationExampleGen",
    "FlowClipExampleGen",
    "SegmentationExampleGen",
    "ThumbnailExampleGen",
    "TrackingExampleGen",
    "TripletExampleGen",
    "VisionExampleGen",
    "VisionExampleValidator",
    "VisionGate",
    "VisionReport",
    "VisionStatisticsGen",
    "VisionTrainer",
    "VisionTransform",
]
