"""Layouts of labelled video, where `Item.data` is the class name, and of ground-truth flow.

There, `Item.files` are a clip's frames and `Item.annotations` its flow files, followed by any
masks of invalid pixels.
"""

from tfx_vision.errors import UsageError
from tfx_vision.schemas.tasks.flow import FlowOptions

NO_TRUTH = "frames without ground truth left out"


def missing_fold(path: str, fold: int) -> UsageError:
    return UsageError(f"{path} has split lists, but none for fold {fold}. Add them, or set --fold.")


def require_pairs(options: FlowOptions, layout: str) -> None:
    if options.frames_per_clip(layout) != 2:
        raise UsageError(f"{layout} has flow for pairs of frames only; leave --clip-length out")
