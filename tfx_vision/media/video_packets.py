"""A video stream's packets to whole frames: what is damage, and what only marks a cut or a join."""

import contextlib
import itertools
from collections import deque
from collections.abc import Iterator
from typing import Any

import av

from tfx_vision.errors import BadItem

# Formats that state their duration up front, and whose demuxer ends in silence on a cut file.
_STATED_DURATION = ("matroska", "mov", "flv")
# At a join in MPEG-TS, FFmpeg flags the packet that is this far before the next keyframe.
_PACKETS_BEFORE_JOIN = 2


def whole_frames(container: Any, stream: Any) -> Iterator[tuple[av.VideoFrame, float | None]]:
    """Each with its stated time in seconds, if it has one. Raises BadItem on reaching damage."""
    # AVI has only the times of decoding, which are also those of display, in order.
    is_avi, decoding_times = container.format.name == "avi", deque[int | None]()
    owed = drained = 0
    for packet in itertools.chain(whole_packets(container, stream), [None]):
        if packet is not None:
            owed += not packet.is_discard
            if is_avi:
                decoding_times.append(packet.dts)
        for frame in decode_whole(stream, packet):
            owed, drained = owed - 1, drained + (packet is None)
            # The frames that the decoder holds to the end have no time base of their own.
            ticks = decoding_times.popleft() if decoding_times else frame.pts
            yield frame, None if ticks is None else float(ticks * stream.time_base)
    # From version 18, PyAV hides an error that comes up as the threads hand in their last frames.
    if owed > 0 and drained < stream.codec_context.thread_count - 1:
        raise _damage("its last frames are missing")


def decode_whole(stream: Any, packet: Any) -> Iterator[av.VideoFrame]:
    """For a `packet` of None, the frames that the decoder still holds."""
    with _errors_as_damage():
        for frame in stream.decode(packet):
            if frame.is_corrupt:
                raise _damage("a frame has missing parts")
            yield frame


def whole_packets(container: Any, stream: Any) -> Iterator[Any]:
    """From the first keyframe, since a capture may start anywhere."""
    packets = itertools.dropwhile(lambda packet: not packet.is_keyframe, _demux(container, stream))
    if (first := next(packets, None)) is None:
        raise _damage("it has no keyframe")
    doubted: list[Any] = []
    for packet in itertools.chain([first], packets):
        if doubted and _is_join(doubted, packet):
            yield from doubted
            doubted = []
        if not (doubted or packet.is_corrupt):
            yield packet
        elif len(doubted) < _PACKETS_BEFORE_JOIN and container.format.name == "mpegts":
            doubted.append(packet)
        else:
            raise _damage("a packet is incomplete")
    if doubted:
        raise _damage("its last packet is incomplete")


def _is_join(before: list[Any], packet: Any) -> bool:
    """Losing the end of the last frame looks the same, and HEVC's decoder would not notice."""
    if len(before) != _PACKETS_BEFORE_JOIN or packet.is_corrupt or not packet.is_keyframe:
        return False
    starts_anew = None not in (packet.dts, before[0].dts) and packet.dts < before[0].dts
    return starts_anew or packet.stream.codec_context.name != "hevc"


def _demux(container: Any, stream: Any) -> Iterator[Any]:
    end, ticks = 0.0, [float(each.time_base or 0) for each in container.streams]
    # After the last packet, PyAV 17 trips over a stream that began midway, such as late sound.
    with _errors_as_damage(), contextlib.suppress(IndexError):
        for packet in container.demux():
            if packet.pts is not None:
                end = max(end, (packet.pts + (packet.duration or 0)) * ticks[packet.stream.index])
            if packet.stream is stream and packet.size:
                yield packet
    stated = (container.duration or 0) / av.time_base
    slack = max(0.25, 3 / float(stream.average_rate or 1))
    if container.format.name.startswith(_STATED_DURATION) and end < stated - slack:
        raise _damage(f"it ends at {end:.1f} s of {stated:.1f} s")


@contextlib.contextmanager
def _errors_as_damage() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise _damage(str(error.strerror)) from None


def _damage(cause: str) -> BadItem:
    return BadItem(f"is cut short or damaged ({cause}); restore it, or re-encode what plays")
