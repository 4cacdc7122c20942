"""Triplets through Grain and OpenCV, from memory, as uint8. It runs in its own environment."""

import itertools
import os
import pickle
import sys
import time
from pathlib import Path

import cv2
import grain
import numpy as np


def decode(frames, rng):
    images = [cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB) for data in frames]
    top, left = rng.integers(0, np.subtract(images[0].shape[:2], 223))
    flip = rng.random() < 0.5
    crops = [image[top : top + 224, left : left + 224] for image in images]
    return [cv2.flip(crop, 1) if flip else crop for crop in crops]


def rate(records, threads):
    batches = (
        grain.MapDataset.source(records).seed(0).shuffle().repeat().random_map(decode).batch(32)
    )
    stream = iter(batches.to_iter_dataset(grain.ReadOptions(threads, 2 * threads)))
    list(itertools.islice(stream, 2 * threads + 4))
    started = time.perf_counter()
    return sum(32 for _ in itertools.islice(stream, 50)) / (time.perf_counter() - started)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    cores, triplets = len(os.sched_getaffinity(0)), pickle.loads(Path(sys.argv[1]).read_bytes())
    print(max(rate(triplets, threads) for threads in (cores, 2 * cores)))
