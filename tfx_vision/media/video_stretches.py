"""H.264 video in stretches that decode apart from each other, to the same frames as in one go."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tfx_vision.media.video import Clock, VideoFrame, open_video, prepare_decoder, read_video
from tfx_vision.media.video_packets import decode_whole, whole_packets

# Types of NAL unit (ITU-T H.264, table 7-1). Nothing after an IDR picture refers to one before it.
_IDR_SLICE, _PARAMETER_SETS = 5, (7, 8)
_FEWEST_PACKETS, _MOST_PACKETS = 24, 600
# Several stretches wait in memory for each thread.
_USUAL_BYTES = 12 << 20
# Giving up later means decoding the start again, so then a heavier stretch is borne.
_FIRST_STRETCHES, _LATER_LEEWAY = 4, 3
# Their packets state when frames are shown, which AVI's do not.
_CONTAINERS = ("matroska", "mov", "flv")


class Indivisible(Exception):
    """From here on, the video must be decoded in one go."""


class _Expected(NamedTuple):
    pts: int
    number: int
    seconds: float
    is_wanted: bool


class Stretch(NamedTuple):
    packets: list[Any]
    frames: list[_Expected]
    """What the packets promise, in display order."""


class DividedVideo:
    """One thread takes `stretches`, and any may `decode` them."""

    def __init__(self, path: str) -> None:
        self._path, self._open_files = path, contextlib.ExitStack()
        self._own = threading.local()
        if (first := next(read_video(path), None)) is None:
            raise Indivisible
        self._first, self.size = first, first.size

    def close(self) -> None:
        self._open_files.close()

    def stretches(self, is_wanted: Callable[[float], bool], usual_wanted: int) -> Iterator[Stretch]:
        """`is_wanted` is given each frame's time in turn."""
        container, stream = self._open_files.enter_context(open_video(self._path))
        clock = Clock(stream)
        for place, packets in enumerate(_cut_at_idr(container, stream)):
            frames = []
            for pts in sorted(packet.pts for packet in packets if not packet.is_discard):
                number, seconds = clock.frames, clock.advance(float(pts * stream.time_base))
                frames.append(_Expected(pts, number, seconds, is_wanted(seconds)))
            leeway = 1 if place < _FIRST_STRETCHES else _LATER_LEEWAY
            size, wanted = sum(p.size for p in packets), sum(f.is_wanted for f in frames)
            if size > leeway * _USUAL_BYTES or wanted > leeway * usual_wanted:
                raise Indivisible
            yield Stretch(packets, frames)

    def decode(self, stretch: Stretch) -> Iterator[tuple[int, VideoFrame]]:
        """The wanted frames, with their numbers. All are decoded, so that damage is found."""
        due = iter(stretch.frames)
        for frame in _decode_alone(self._own_stream(), stretch.packets):
            if (expected := next(due, None)) is None or expected.pts != frame.pts:
                raise Indivisible
            if expected.is_wanted:
                shown = dataclasses.replace(self._first, frame=frame, seconds=expected.seconds)
                yield expected.number, shown
        if next(due, None):
            raise Indivisible

    def _own_stream(self) -> Any:
        """A decoder made apart from the file would lack what its container says of colour."""
        if not hasattr(self._own, "stream"):
            container, self._own.stream = self._open_files.enter_context(open_video(self._path))
            prepare_decoder(self._own.stream)
            # The first packet names the encoder, whose known faults FFmpeg then works around.
            first = next(whole_packets(container, self._own.stream))
            list(_decode_alone(self._own.stream, [first]))
        return self._own.stream


def _decode_alone(stream: Any, packets: list[Any]) -> Iterator[Any]:
    stream.codec_context.flush_buffers()
    for packet in (*packets, None):
        yield from decode_whole(stream, packet)


def _cut_at_idr(container: Any, stream: Any) -> Iterator[list[Any]]:
    # An AVC configuration record (ISO/IEC 14496-15): version 1, and the parameter sets.
    configuration = stream.codec_context.extradata or b""
    is_avc = stream.codec_context.name == "h264" and configuration[:1] == b"\x01"
    if not (is_avc and container.format.name.startswith(_CONTAINERS)):
        raise Indivisible
    length_bytes = 1 + (configuration[4] & 3)
    stretch: list[Any] = []
    size = 0
    for packet in whole_packets(container, stream):
        units = list(_units(memoryview(packet), length_bytes))
        kinds = [unit[0] & 31 for unit in units]
        # A decoder that starts later would miss parameters that are not the container's.
        changes_parameters = packet.has_sidedata("new_extradata") or any(
            kind in _PARAMETER_SETS and bytes(unit) not in configuration
            for kind, unit in zip(kinds, units, strict=True)
        )
        if _IDR_SLICE in kinds and len(stretch) >= _FEWEST_PACKETS:
            yield stretch
            stretch, size = [], 0
        is_too_long = len(stretch) == _MOST_PACKETS or size > _LATER_LEEWAY * _USUAL_BYTES
        if changes_parameters or packet.pts is None or is_too_long:
            raise Indivisible
        stretch.append(packet)
        size += packet.size
    yield stretch


def _units(packet: memoryview, length_bytes: int) -> Iterator[memoryview]:
    while packet:
        end = length_bytes + int.from_bytes(packet[:length_bytes], "big")
        if not length_bytes < end <= len(packet):
            raise Indivisible
        yield packet[length_bytes:end]
        packet = packet[end:]
