"""Video files: every frame once, in display order, and none after damage."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import av
import numpy as np

from tfx_vision import storage
from tfx_vision.errors import BadItem
from tfx_vision.limits import MAX_FRAMES_PER_VIDEO, MAX_PIXELS, check_pixels
from tfx_vision.media.colour import ScaledPlanes, frame_to_rgb, scale_planes
from tfx_vision.media.geometry import Array, Orientation
from tfx_vision.media.video_packets import whole_frames
from tfx_vision.schemas.options import Size

VIDEO_SUFFIXES = frozenset({
    ".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".divx", ".mpg",
    ".mpeg", ".m2v", ".vob", ".ts", ".mts", ".m2ts", ".flv", ".f4v", ".wmv", ".asf", ".ogv",
    ".mxf", ".dv", ".y4m", ".h264", ".264", ".h265", ".hevc", ".ivf", ".nut", ".gif",
    ".m2t", ".mod", ".tod", ".vro",
})  # fmt: skip
_OPEN_OPTIONS = {
    # Playlist demuxers (concat, hls, dash) would open whatever the file points to.
    "format_whitelist": "mov,matroska,avi,mpeg,mpegts,mpegvideo,m4v,flv,asf,ogg,mxf,dv,"
    "yuv4mpegpipe,h264,hevc,ivf,nut,gif",
    "protocol_whitelist": "none",
}
# Old files carry tags that are not UTF-8. PyAV 17 must be told to bear them; 19 has no such option.
_TAG_OPTIONS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if hasattr(av.container.Container, "metadata_errors") else {}
)
# Report damage; FFmpeg's default is to paint over it.
_STRICT = {"err_detect": "explode"}
MOST_REFERENCES = 16
"""How many frames H.264's decoder may hold."""
# Frame threads wait for the frames that theirs refer to, so one for each core leaves cores idle.
_SPARE_THREADS = 2


@dataclass(frozen=True)
class VideoFrame:
    """A decoded frame. Converting it costs more than decoding, so that waits for `rgb`."""

    frame: av.VideoFrame
    seconds: float
    size: Size
    orientation: Orientation

    def rgb(self, size: Size) -> Array:
        return self.orientation.apply(frame_to_rgb(self.frame, self.orientation.size(size)))

    def planes(self, size: Size) -> ScaledPlanes | None:
        return scale_planes(self.frame, self.orientation.size(size), self.orientation)


@contextlib.contextmanager
def open_video(path: str) -> Iterator[tuple[Any, Any]]:
    with storage.open_read(path) as file:
        if not file.read(1):
            raise BadItem("is empty; restore or remove it")
        file.seek(0)
        try:
            container = av.open(
                file,
                "r",
                container_options=_OPEN_OPTIONS,
                buffer_size=1 << 18,
                **_TAG_OPTIONS,
            )
        except av.FFmpegError as error:
            raise BadItem(
                f"is not a video, or is cut short before its index ({error.strerror}); "
                "restore or remove it"
            ) from None
        with container:
            yield container, _main_stream(container)


def _main_stream(container: Any) -> Any:
    kinds = av.stream.Disposition
    streams = [
        stream
        for stream in container.streams.video
        if stream.codec_context and not stream.disposition & kinds.attached_pic
    ]
    if not streams:
        raise BadItem("has no video stream that we can decode; remove or re-encode it")
    # A muxer marks its first stream as the default unasked, so size counts for more.
    main = max(
        streams,
        key=lambda s: (s.frames != 1, s.width * s.height, bool(s.disposition & kinds.default)),
    )
    check_pixels(main.height, main.width)
    return main


class Header(NamedTuple):
    """What a file says of itself, which can be wrong: for estimates only."""

    frames: int
    rate: float
    frame_pixels: int


def read_header(path: str) -> Header:
    with open_video(path) as (container, stream):
        rate = float(stream.guessed_rate or 25)
        frames = stream.frames or round((container.duration or 0) / av.time_base * rate)
        return Header(frames, rate, stream.height * stream.width)


def read_video(path: str, threads: int = 1) -> Iterator[VideoFrame]:
    """Yields frames at the first one's displayed size; raises BadItem on reaching damage."""
    yielded, is_strict = 0, True
    while True:
        try:
            for frame in itertools.islice(_read(path, threads, is_strict), yielded, None):
                yield frame
                yielded += 1
            return
        except BadItem:
            if threads > 1:
                # Threads lose the frames they hold; one says exactly where the damage starts.
                threads = 1
            elif is_strict and yielded < MOST_REFERENCES and _is_h264(path):
                # Cut at an open GOP, it soon drops references that it never had, which strict
                # decoding takes for damage. Its decoder also marks each frame that it paints over.
                is_strict = False
            else:
                raise


def _is_h264(path: str) -> bool:
    with open_video(path) as (_, stream):
        return bool(stream.codec_context.name == "h264")


def _read(path: str, threads: int, is_strict: bool) -> Iterator[VideoFrame]:
    with open_video(path) as (container, stream):
        prepare_decoder(stream, threads, is_strict)
        clock = Clock(stream)
        for number, (frame, time) in enumerate(whole_frames(container, stream)):
            if number == 0:
                turn, aspect = _orientation(frame), stream.sample_aspect_ratio or 1
                size = turn.size((frame.height, max(1, round(frame.width * aspect))))
                check_pixels(*size)
            yield VideoFrame(frame, clock.advance(time), size, turn)


def prepare_decoder(stream: Any, threads: int = 1, is_strict: bool = True) -> None:
    decoder = stream.codec_context
    decoder.options = {"max_pixels": str(MAX_PIXELS)} | (_STRICT if is_strict else {})
    decoder.thread_count = threads + _SPARE_THREADS * (threads > 1)
    decoder.thread_type = "FRAME"


class Clock:
    """Counts a video's frames, and gives each a time later than the one before."""

    def __init__(self, stream: Any) -> None:
        self._interval = 1 / float(stream.guessed_rate or 25)
        self._seconds, self._start = -self._interval, 0.0
        self.frames = 0

    def advance(self, time: float | None) -> float:
        """From a frame's stated time, if it has one, to seconds since the first frame."""
        if self.frames == 0:
            self._start = time or 0
        if self.frames == MAX_FRAMES_PER_VIDEO:
            raise BadItem(f"is over the limit of {self.frames:,} frames; cut it into parts")
        self.frames += 1
        if time is not None and time - self._start > self._seconds:
            self._seconds = time - self._start
        else:
            self._seconds += self._interval
        return self._seconds


def _orientation(frame: av.VideoFrame) -> Orientation:
    """Reads the display matrix itself, since `frame.rotation` leaves out mirroring."""
    matrix: Any = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    # A stored point (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        return Orientation(True, b < 0, c < 0)
    return Orientation(False, d < 0, a < 0)
