"""A video to stored frames: scaled one by one as they are decoded, and encoded in bursts."""

import contextlib
import itertools
import math
from collections.abc import Iterator

from tfx_vision.conversion.bursts import in_bursts, map_in_bursts
from tfx_vision.conversion.pictures import Stored
from tfx_vision.conversion.threads import ordered_map
from tfx_vision.conversion.windows import Windows
from tfx_vision.errors import BadItem
from tfx_vision.media.colour import ScaledPlanes, to_jpeg_planes
from tfx_vision.media.geometry import Array, Placement
from tfx_vision.media.images import encode_planes, halves_colour
from tfx_vision.media.measures import measure
from tfx_vision.media.video import MOST_REFERENCES, VideoFrame, read_header
from tfx_vision.media.video_stretches import DividedVideo, Indivisible, Stretch
from tfx_vision.schemas.options import VideoOptions

# A second queue of larger frames would take much memory: 100 MB more at 1080p, on two cores.
_MOST_BURST_PIXELS = 600_000
# Three of x264's longest stretches. With fewer, threads would stand idle at the video's end.
_LEAST_FRAMES_PER_THREAD = 750
# A stretch waits in memory for its turn. As JPEG, this is about 25 MB.
_USUAL_STRETCH_PIXELS = 64_000_000


def stored_frames(
    path: str, windows: Windows, options: VideoOptions, threads: int
) -> Iterator[tuple[int, Stored]]:
    """The frames that `windows` wants, each with its number in the video."""
    last = -1
    if threads > 1 and options.codec in (None, "jpeg") and not options.max_per_video:
        try:
            for last, stored in _by_stretches(path, windows, options, threads):
                yield last, stored
            return
        except Indivisible:
            pass
        except BadItem:
            threads = 1  # Which finds exactly where the damage starts.
    rest = (pair for pair in windows.wanted_in_video(path, threads) if pair[0] > last)
    yield from _stored(rest, options, threads, windows.longest_burst)


def _by_stretches(
    path: str, windows: Windows, options: VideoOptions, threads: int
) -> Iterator[tuple[int, Stored]]:
    """Each thread takes a stretch through every step, so none waits for another's frames."""
    if read_header(path).frames < threads * _LEAST_FRAMES_PER_THREAD:
        raise Indivisible

    def store(stretch: Stretch) -> list[tuple[int, Stored]]:
        return list(_stored(in_bursts(video.decode(stretch), lambda _: video.size), options))

    with contextlib.closing(DividedVideo(path)) as video:
        usual = _USUAL_STRETCH_PIXELS // math.prod(Placement.plan(video.size, options).output)
        stretches = video.stretches(windows.chooser(), usual)
        # Decoding in one go loses a stretch's last frames if the next starts with damage.
        held: list[tuple[int, Stored]] = []
        with contextlib.closing(ordered_map(store, stretches, threads)) as results:
            for frames in results:
                yield from held + frames[:-MOST_REFERENCES]
                held = frames[-MOST_REFERENCES:]
        yield from held


def _stored(
    wanted: Iterator[tuple[int, VideoFrame]],
    options: VideoOptions,
    threads: int = 1,
    longest_burst: int | None = None,
) -> Iterator[tuple[int, Stored]]:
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
    return map_in_bursts(store, scaled, lambda _: placement.output, threads, longest_burst)
