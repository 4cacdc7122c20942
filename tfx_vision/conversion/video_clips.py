"""A video to clips, with flow computed between their frames."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tfx_vision.conversion.bursts import in_bursts
from tfx_vision.conversion.flow_fields import StoredField
from tfx_vision.conversion.pictures import Stored
from tfx_vision.conversion.threads import ordered_map
from tfx_vision.conversion.windows import Windows
from tfx_vision.errors import BadItem
from tfx_vision.limits import MAX_RECORD_BYTES
from tfx_vision.media.flow import FlowEstimator, FlowField
from tfx_vision.media.geometry import Array, Placement, size_of
from tfx_vision.media.video import VideoFrame
from tfx_vision.schemas.options import Size
from tfx_vision.schemas.tasks.flow import FlowOptions


@dataclass
class ClipFrame:
    number: int
    stored: Stored
    grey: Array
    field_to_next: StoredField | None = None


def video_clips(
    path: str, windows: Windows, options: FlowOptions, threads: int
) -> Iterator[list[ClipFrame]]:
    """A video with too few frames gives one short clip, if it has two."""
    wanted = windows.wanted_in_video(path, threads)
    if not (first := next(wanted, None)):
        return
    maker = _ClipMaker(first[1].size, windows.length, options, threads)
    frames = ordered_map(maker.frame, itertools.chain([first], wanted), threads)
    for clip in itertools.islice(windows.cut(frames, allow_short=True), options.max_per_video):
        if len(clip) > 1:
            maker.add_fields(clip)
            yield clip


class _ClipMaker:
    def __init__(self, source: Size, length: int, options: FlowOptions, threads: int) -> None:
        self._options, self._threads = options, threads
        self._placement = Placement.plan(source, options)
        self._estimator = FlowEstimator(options.flow_method, source, self._placement.scaled)
        height, width = self._placement.output
        field_bytes = height * width * 2 * np.dtype(options.flow_dtype).itemsize
        if (length - 1) * field_bytes > MAX_RECORD_BYTES:
            raise BadItem(
                f"gives clips over the limit of {MAX_RECORD_BYTES >> 20} MiB; "
                "set --max-side or --clip-length"
            )

    def frame(self, numbered: tuple[int, VideoFrame]) -> ClipFrame:
        number, frame = numbered
        pixels = frame.rgb(self._estimator.size)
        placed = self._placement.pixels(pixels)
        stored = Stored.of_pixels(placed, self._options.codec or "jpeg", self._options.quality)
        return ClipFrame(number, stored, cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))

    def add_fields(self, clip: Sequence[ClipFrame]) -> None:
        # Overlapping clips share their frames, and with them the fields already computed.
        fresh = [pair for pair in itertools.pairwise(clip) if pair[0].field_to_next is None]
        estimated = in_bursts(ordered_map(self._estimate, fresh, self._threads), size_of)
        fields = ordered_map(self._store, estimated, self._threads)
        for (frame, _), field in zip(fresh, fields, strict=True):
            frame.field_to_next = field

    def _estimate(self, pair: tuple[ClipFrame, ClipFrame]) -> Array:
        return self._estimator(pair[0].grey, pair[1].grey)

    def _store(self, vectors: Array) -> StoredField:
        return StoredField.of(FlowField(vectors), self._placement, self._options.flow_dtype)
