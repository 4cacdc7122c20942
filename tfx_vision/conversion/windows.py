"""Cutting a stream of frames into windows, converting each kept frame once and no other."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tfx_vision.conversion.bursts import in_bursts
from tfx_vision.media.video import VideoFrame, read_header, read_video
from tfx_vision.schemas.options import VideoOptions

Frame = TypeVar("Frame")

# A byte of compressed video is about this many bytes of still images.
VIDEO_WORK_PER_BYTE = 16


class Windows:
    """`wanted` drops frames before they are converted; `cut` gathers the converted ones."""

    def __init__(self, length: int, options: VideoOptions) -> None:
        self.length = length
        self._stride = options.window_stride or length
        self._options = options
        # Reading further ahead than a video's last window would be wasted.
        self.longest_burst = options.max_per_video and options.max_per_video * length

    def wanted(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        return itertools.compress(frames, self._choices())

    def _choices(self) -> Iterator[bool]:
        for place in itertools.count():
            kept, skipped = divmod(place, self._options.frame_step)
            yield not skipped and kept % self._stride < self.length

    def chooser(self) -> Callable[[float], bool]:
        """Given each of a video's frame times in turn, it says whether that frame is wanted.

        With `fps`, only the first frame in each 1/fps of a second counts, so none is repeated.
        """
        choices, fps, last_tick = self._choices(), self._options.fps, -1

        def is_wanted(seconds: float) -> bool:
            nonlocal last_tick
            if fps:
                # Containers round timestamps to a millisecond.
                if (tick := math.floor((seconds + 0.001) * fps)) <= last_tick:
                    return False
                last_tick = tick
            return next(choices)

        return is_wanted

    def wanted_in_video(self, path: str, threads: int) -> Iterator[tuple[int, VideoFrame]]:
        is_wanted, frames = self.chooser(), enumerate(read_video(path, threads))
        numbered = (pair for pair in frames if is_wanted(pair[1].seconds))
        return in_bursts(numbered, lambda pair: pair[1].size, self.longest_burst)

    def cut(self, frames: Iterable[Frame], allow_short: bool = False) -> Iterator[list[Frame]]:
        """With `allow_short`, frames too few for any window make one short window."""
        window: deque[Frame] = deque()
        whole = False
        for frame in frames:
            window.append(frame)
            if len(window) == self.length:
                whole = True
                yield list(window)
                for _ in range(min(self._stride, self.length)):
                    window.popleft()
        if allow_short and window and not whole:
            yield list(window)

    def count(self, frames: float) -> float:
        kept = math.ceil(frames / self._options.frame_step)
        windows = max(0, (kept - self.length) // self._stride + 1)
        return min(windows, self._options.max_per_video or windows)

    def count_in_video(self, path: str) -> float:
        frames, rate, _ = read_header(path)
        return self.count(frames * min(1, (self._options.fps or rate) / rate))
