"""The work that no tool can skip, on all cores with nothing else: what the codecs allow."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import cv2
import numpy as np
import simplejpeg

from benchmarks.harness import CORES, timed
from benchmarks.peers import converters
from benchmarks.workloads import footage
from tfx_vision.media.flow import FlowEstimator


def on_all_cores(function, values) -> float:
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(CORES) as pool:
        shares = [values[start::CORES] for start in range(CORES)]
        return timed(
            lambda: list(
                pool.map(lambda share: [function(value) and None for value in share], shares)
            )
        )


def _decode_video(path):
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        return sum(1 for _ in container.decode(video=0))


def _decode_still(path):
    data = Path(path).read_bytes()
    pixels = (
        simplejpeg.decode_jpeg(data)
        if path.endswith(".jpg")
        else cv2.imdecode(np.frombuffer(data, np.uint8), -1)
    )
    return pixels.size


def _encode(size, count, quality) -> float:
    frames = list(itertools.islice(footage(size), 0, 400, 10))
    return on_all_cores(
        lambda n: simplejpeg.encode_jpeg(frames[n % 40], quality, "RGB", "420"), range(count)
    )


def writing(task: str, source: Path, options: dict) -> float:
    """Seconds to decode every source, encode every stored frame and estimate any flow."""
    if task == "tracking":
        frames = list(map(str, source.glob("*/img1/*")))
        return on_all_cores(_decode_still, frames) + _encode((255, 255), 3 * len(frames), 90)
    items = converters.items(task, source)
    if task == "segmentation":
        items += map(str, source.glob("gtFine/*/*/*"))
    if task not in ("triplets", "flow"):
        return on_all_cores(
            _decode_still, [item if isinstance(item, str) else item[0] for item in items]
        )
    size, count = (options["height"], options["width"]), len(items) * _decode_video(items[0])
    seconds = on_all_cores(_decode_video, items) + _encode(size, count, 95)
    if task == "flow":
        estimator = FlowEstimator("dis", (240, 320), size)
        grey = [
            cv2.cvtColor(f, cv2.COLOR_RGB2GRAY)
            for f in itertools.islice(footage(estimator.size), 400)
        ]
        seconds += on_all_cores(
            lambda n: estimator(grey[n % 399], grey[n % 399 + 1]).size,
            range(count * 15 // 16),
        )
    return seconds
