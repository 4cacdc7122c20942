"""A video to stored frames: scaled one by one as they are decoded, and encoded in bursts."""

from collections.abc import Iterator
from typing import NamedTuple

from tfx_vision.conversion.bursts import map_in_bursts
from tfx_vision.conversion.pictures import Stored
from tfx_vision.conversion.threads import ordered_map
from tfx_vision.conversion.windows import Windows
from tfx_vision.media.colour import ScaledPlanes, to_jpeg_planes
from tfx_vision.media.geometry import Array, Placement
from tfx_vision.media.images import encode_planes, halves_colour
from tfx_vision.media.measures import measure
from tfx_vision.media.video import VideoFrame
from tfx_vision.schemas.options import Size, VideoOptions


class _Scaled(NamedTuple):
    number: int
    size: Size
    picture: ScaledPlanes | Array


def stored_frames(
    path: str, windows: Windows, options: VideoOptions, threads: int
) -> Iterator[tuple[int, Stored]]:
    """The frames that `windows` wants, each with its number in the video."""
    codec = options.codec or "jpeg"

    def scale(numbered: tuple[int, VideoFrame]) -> _Scaled:
        number, frame = numbered
        placement = Placement.plan(frame.size, options)
        size = placement.scaled
        direct = codec == "jpeg" and size == placement.output and halves_colour(size)
        picture = (direct and frame.planes(size)) or placement.frame(frame.rgb(size))
        return _Scaled(number, placement.output, picture)

    def store(frame: _Scaled) -> tuple[int, Stored]:
        if not isinstance(frame.picture, ScaledPlanes):
            return frame.number, Stored.of_pixels(frame.picture, codec, options.quality)
        planes = to_jpeg_planes(frame.picture)
        data = encode_planes(planes, options.quality)
        return frame.number, Stored(data, codec, frame.size, measure(planes.sample, planes.luma))

    scaled = ordered_map(scale, windows.wanted_in_video(path, threads), threads)
    return map_in_bursts(store, scaled, lambda frame: frame.size, threads, windows.longest_burst)
