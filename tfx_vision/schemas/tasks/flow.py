"""Clips with the optical flow between their frames."""

from typing import Annotated, Literal

from msgspec import Meta

from tfx_vision.limits import MAX_FRAMES_PER_RECORD
from tfx_vision.schemas.fields import (
    CLASS_COUNTS,
    CLASS_IDS,
    Float,
    Flow,
    Image,
    Int,
    Mask,
    Record,
    Text,
)
from tfx_vision.schemas.options import Classes, VideoOptions, doc
from tfx_vision.schemas.tasks import Task

VIDEO_CLIP_LENGTH = 16
TRUTH_CLIP_LENGTH = 2
TRUTH_LAYOUTS = ("sintel", "kitti", "chairs")


class FlowOptions(VideoOptions, kw_only=True, frozen=True):
    classes: Classes = None
    clip_length: Annotated[
        Annotated[int, Meta(ge=2, le=MAX_FRAMES_PER_RECORD)] | None,
        doc("frames in a clip (default: 16 from video, 2 from ground truth)", "N"),
    ] = None
    flow_method: Annotated[Literal["dis", "farneback"], doc("how flow is computed")] = "dis"
    flow_dtype: Annotated[Literal["float32", "float16"], doc("how flow is stored")] = "float32"
    fold: Annotated[int, Meta(ge=1, le=3), doc("which UCF101 or HMDB51 split list", "N")] = 1

    def frames_per_clip(self, layout: str) -> int:
        usual = TRUTH_CLIP_LENGTH if layout in TRUTH_LAYOUTS else VIDEO_CLIP_LENGTH
        return self.clip_length or usual


VIDEO = Image("video", "One image per frame.", None)
MOTION = Flow("motion", "One field per frame pair: little-endian u,v in stored pixels.", None)
VALID = Mask("motion/valid", "Per field, a PNG with 1 where flow is known; empty if all is.", None)
MOTION_FORMAT = Text("motion/format", "The type of u and v.", choices=("float32", "float16"))
LABEL = Int("label", "Class id; -1 where the source has none.", low=-1)
FRAME_COUNT = Int("video/frames", "Frames stored; fewer than a clip for a short video.", low=1)
MEAN_FLOW = Float("facts/flow_mean", "Mean length of the known, finite vectors.", low=0)
MAX_FLOW = Float("facts/flow_max", "Length of the longest.", low=0)
VALID_SHARE = Float("facts/valid_share", "Share of vectors that are known.", low=0, high=1)
NON_FINITE = Int("facts/flow_non_finite", "Vectors that were NaN or infinite.", low=0)


def record(options: FlowOptions) -> Record:
    return Record(
        VIDEO,
        MOTION,
        VALID,
        MOTION_FORMAT,
        LABEL,
        FRAME_COUNT,
        CLASS_IDS,
        CLASS_COUNTS,
        MEAN_FLOW,
        MAX_FLOW,
        VALID_SHARE,
        NON_FINITE,
    )


TASK = Task(FlowOptions, record)
