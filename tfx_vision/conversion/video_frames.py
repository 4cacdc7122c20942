"""A video to stored frames: scaled one by one as they are decoded, and encoded in bursts."""

import itertools
import math
from collections.abc import Iterator

from tfx_vision.conversion.bursts import map_in_bursts
from tfx_vision.conversion.pictures import Stored
from tfx_vision.conversion.threads import ordered_map
from tfx_vision.conversion.windows import Windows
from tfx_vision.media.colour import ScaledPlanes, to_jpeg_planes
from tfx_vision.media.geometry import Array, Placement
from tfx_vision.media.images import encode_planes, halves_colour
from tfx_vision.media.measures import measure
from tfx_vision.media.video import VideoFrame
from tfx_vision.schemas.options import VideoOptions

# A second queue of larger frames would take much memory: 100 MB more at 1080p, on two cores.
_MOST_BURST_PIXELS = 600_000


def stored_frames(
    path: str, windows: Windows, options: VideoOptions, threads: int
) -> Iterator[tuple[int, Stored]]:
    """The frames that `windows` wants, each with its number in the video."""
    wanted = windows.wanted_in_video(path, threads)
    if not (first := next(wanted, None)):
        return iter(())
    placement, codec = Placement.plan(first[1].size, options), options.codec or "jpeg"
    size = placement.scaled
    direct = codec == "jpeg" and size == placement.output and halves_colour(size)

    def scale(numbered: tuple[int, VideoFrame]) -> tuple[int, ScaledPlanes | Array]:
        number, frame = numbered
        return number, (direct and frame.planes(size)) or placement.frame(frame.rgb(size))

    def store(numbered: tuple[int, ScaledPlanes | Array]) -> tuple[int, Stored]:
        number, picture = numbered
        if not isinstance(picture, ScaledPlanes):
            return number, Stored.of_pixels(picture, codec, options.quality)
        planes = to_jpeg_planes(picture)
        data = encode_planes(planes, options.quality)
        return number, Stored(data, codec, size, measure(planes.sample, planes.luma))

    frames = itertools.chain([first], wanted)
    if math.prod(placement.output) > _MOST_BURST_PIXELS:
        return ordered_map(lambda frame: store(scale(frame)), frames, threads)
    scaled = ordered_map(scale, frames, threads)
    return map_in_bursts(store, scaled, lambda _: placement.output, threads, windows.longest_burst)
