"""Frame triplets, for video interpolation."""

from typing import Annotated, Literal

from msgspec import Meta

from tfx_vision.limits import MAX_FRAMES_PER_RECORD
from tfx_vision.schemas.fields import Float, Image, Int, Name, Record
from tfx_vision.schemas.options import VideoOptions, doc
from tfx_vision.schemas.tasks import Task

# In levels, between 32x32 grey copies. Codec noise on a still scene stays below it.
STATIC_BELOW = 3
# One minus their correlation. Motion between neighbouring frames stays below; a new shot is near 1.
CUT_ABOVE = 0.7


class TripletOptions(VideoOptions, kw_only=True, frozen=True):
    between: Annotated[
        int, Meta(ge=1, le=MAX_FRAMES_PER_RECORD - 2), doc("frames between the outer two", "N")
    ] = 1
    drop_static: Annotated[bool, doc("leave out triplets in which next to nothing moves")] = False
    drop_cuts: Annotated[bool, doc("leave out triplets that straddle a scene cut")] = False
    channel_order: Annotated[
        Literal["rgb", "bgr"] | None, doc("how imported TFRecords hold colour (TF1 wrote bgr)")
    ] = None


FIRST = Image("frames/frame0", "The first frame.")
LAST = Image("frames/frame1", "The last frame.")
VIDEO_NAME = Name("frames/videoName", "The video's path below INPUT.")
CHANNELS = Int("image/channels", "Always 3.", low=3, high=3)
SHAPE = Int("image/shape", "Height, width, 3.", 3, low=1)
MOTION = Float("facts/motion", "Largest change between neighbouring frames.", low=0, high=255)
CUT = Float("facts/cut", "How unlike two neighbouring frames are at most.", low=0, high=2)
MIDDLE_KEY = "frames/frameT"
NUMBERS_KEY = "frames/frameNos"


def record(options: TripletOptions) -> Record:
    return Record(
        FIRST,
        Image(MIDDLE_KEY, "The frame, or frames, between.", options.between),
        LAST,
        Int(NUMBERS_KEY, "Their places in the video, from 0.", options.between + 2, low=0),
        VIDEO_NAME,
        CHANNELS,
        SHAPE,
        MOTION,
        CUT,
    )


TASK = Task(TripletOptions, record)
