"""SiamFC crops of tracked objects, paired when they are read."""

from typing import Annotated

from msgspec import Meta

from tfx_vision.schemas.fields import IMAGE, Float, Int, Name, Record
from tfx_vision.schemas.options import Count, Options, doc
from tfx_vision.schemas.tasks import Task

CROP_SIDE = 255
EXEMPLAR_SIDE = 127


class TrackingOptions(Options, kw_only=True, frozen=True):
    quality: Annotated[int, Meta(ge=1, le=100), doc("JPEG quality of the crops", "Q")] = 90
    frame_step: Annotated[Count, doc("keep every Nth annotated frame", "N")] = 1
    max_per_video: Annotated[Count | None, doc("stop after N frames of a video", "N")] = None
    image_root: Annotated[
        str | None, doc("where an index pickle's crops are (default: its folder)", "DIR")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.height or self.max_side:
            raise ValueError(f"tracking crops are {CROP_SIDE}x{CROP_SIDE}; give no size")


TRACK = Name("track/name", "The sequence and the object in it.")
TRACK_KEY = Int("track/id", "A hash of that name.", low=0)
FRAME = Int("track/frame", "The frame's number in its sequence.", low=0)
TARGET = Float(
    "track/target_size", "The object's height and width in the crop; 0 if unknown.", 2, 0
)


def record(options: TrackingOptions) -> Record:
    return Record(IMAGE, TRACK, TRACK_KEY, FRAME, TARGET, index=(TRACK_KEY, FRAME))


TASK = Task(TrackingOptions, record)
