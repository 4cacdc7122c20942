"""A video to stored frames: scaled one by one as they are decoded, and encoded in bursts."""

from collections.abc import Iterator
from typing import NamedTuple

from tfx_vision.conversion.bursts import bursts
from tfx_vision.conversion.pictures import Stored
from tfx_vision.conversion.threads import ordered_map
from tfx_vision.conversion.windows import Windows
from tfx_vision.media.colour import ScaledPlanes, to_jpeg_planes
from tfx_vision.media.geometry import Array, Placement
from tfx_vision.media.images import encode_planes, halves_colour
from tfx_vision.media.measures import measure
from tfx_vision.media.video import VideoFrame
from tfx_vision.schemas.options import Size, VideoOptions

_BURST_PIXELS = 2_700_000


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

    def store(frame: _Scaled) -> Stored:
        if not isinstance(frame.picture, ScaledPlanes):
            return Stored.of_pixels(frame.picture, codec, options.quality)
        planes = to_jpeg_planes(frame.picture)
        data = encode_planes(planes, options.quality)
        return Stored(data, codec, frame.size, measure(planes.sample, planes.luma))

    def store_all(burst: list[_Scaled]) -> list[tuple[int, Stored]]:
        return [(frame.number, store(frame)) for frame in burst]

    scaled = ordered_map(scale, windows.wanted_in_video(path, threads), threads)
    gathered = bursts(scaled, lambda frame: frame.size, windows.longest_burst, _BURST_PIXELS)
    for stored in ordered_map(store_all, gathered, threads):
        yield from stored
