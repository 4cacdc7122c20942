"""`input_fn` beside tuned tf.data readers, Grain, and the decoder alone."""

import itertools
import pickle
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness import in_turn, ratio
from benchmarks.workloads import ALL
from scripts.environment import find_uv

BATCH = 32
_SECONDS = 1.5
_CACHE_MB = 3000


def rate(batches, batch_size: int = BATCH) -> float:
    """Examples a second, once the buffers have filled and been drained."""
    stream = iter(batches)
    for seconds in (0.5, _SECONDS):
        started, count = time.perf_counter(), 0
        while time.perf_counter() - started < seconds or count < 3:
            next(stream)
            count += 1
    return count * batch_size / (time.perf_counter() - started)


def _decoding_alone(task: str, files: list[str], options: dict):
    """TensorFlow's decoder on just the pixels that a batch needs, from memory."""
    import tensorflow as tf

    keys = {
        "triplets": [f"frames/frame{name}" for name in "0T1"],
        "flow": ["video"],
        "segmentation": ["image/encoded", "gt/encoded"],
    }
    spec = dict.fromkeys(
        keys.get(task, ["image/encoded"]), tf.io.FixedLenSequenceFeature([], tf.string, True)
    )
    pictures = (
        tf.data.TFRecordDataset(files)
        .take(512)
        .map(lambda r: tf.concat(list(tf.io.parse_single_example(r, spec).values()), 0))
    )
    count = len(next(iter(pictures)))
    windows = {
        "triplets": [[16, 112, 224, 224]] * 3,
        "tracking": [[64, 64, 127, 127], [8, 8, 239, 239]],
    }.get(task)

    def decode(data):
        exact = {"dct_method": "INTEGER_ACCURATE"}
        if task == "classification":
            # A random resized crop has 54% of the area on average.
            shape = tf.cast(tf.image.extract_jpeg_shape(data[0])[:2], tf.float32)
            return tf.io.decode_and_crop_jpeg(
                data[0], tf.cast(tf.concat([shape * 0.13, shape * 0.73], 0), tf.int32), **exact
            )
        if windows:
            return tuple(
                tf.io.decode_and_crop_jpeg(data[i % count], window, **exact)
                for i, window in enumerate(windows)
            )
        return tuple(tf.io.decode_jpeg(data[i], **exact) for i in range(count))

    sizes = (
        pictures.cache()
        .repeat()
        .map(
            lambda data: sum(tf.cast(p[0, 0, 0], tf.int32) for p in tf.nest.flatten(decode(data))),
            tf.data.AUTOTUNE,
        )
    )
    return sizes.batch(BATCH).prefetch(1)


def _warm_cache(dataset, options: dict):
    import tfx_vision

    batches = tfx_vision.input_fn(
        dataset, batch_size=BATCH, normalize=False, cache_mb=_CACHE_MB, **options
    )
    # Tracking draws its records at random, so one epoch would not show them all.
    passes = 2 if dataset.task == "tracking" else 1
    for _ in batches.take(passes * dataset.counts["train"] // BATCH + 1):
        pass
    return batches


def compare(name: str, source: Path, work: Path, repeats: int) -> dict[str, float]:
    import tfx_vision
    from benchmarks.peers import readers

    task, options = ALL[name].task, ALL[name].reading
    dataset = tfx_vision.convert(task, source, work / "dataset", **ALL[name].options)
    files = sorted(map(str, (work / "dataset").glob("Split-train/*")))
    streams = {
        "ours": tfx_vision.input_fn(dataset, batch_size=BATCH, normalize=False, **options),
        "peer": readers.batches(task, files, BATCH, options),
        "float32": tfx_vision.input_fn(dataset, batch_size=BATCH, **options),
        "cached": _warm_cache(dataset, options),
        "limit": _decoding_alone(task, files, options),
    }
    contestants = {key: lambda stream=stream: rate(stream) for key, stream in streams.items()}
    if task == "triplets":
        raw = tfx_vision.convert(task, source, work / "raw", codec="raw", **ALL[name].options)
        contestants["raw"] = lambda: rate(
            tfx_vision.input_fn(raw, batch_size=BATCH, normalize=False, **options)
        )
        contestants["grain"] = lambda: _grain(files, work)
    rates = in_turn(repeats, **contestants)
    result = {key: statistics.median(values) for key, values in rates.items()}
    result |= {
        "ratio": ratio(rates["ours"], rates["peer"]),
        "cached_ratio": ratio(rates["cached"], rates["peer"]),
        "of_limit": ratio(rates["limit"], rates["ours"]),
    }
    if "grain" in rates:
        result |= {
            f"{way}_to_grain": ratio(rates[way], rates["grain"]) for way in ("raw", "cached")
        }
    return result


def _grain(files: list[str], work: Path) -> float:
    from tfx_vision.schemas.wire import decode_example, read_records

    records = itertools.chain.from_iterable(read_records(Path(path).open("rb")) for path in files)  # noqa: SIM115
    triplets = [
        [features[f"frames/frame{name}"][0] for name in "0T1"]
        for features in map(decode_example, records)
    ]
    (work / "triplets.pickle").write_bytes(pickle.dumps(triplets))
    script = Path(__file__).parent / "peers" / "grain_reader.py"
    line = [
        find_uv(),
        "run",
        "--no-project",
        "--isolated",
        f"--python={sys.executable}",
        "--with",
        "grain",
        "--with",
        "opencv-python-headless",
        "python",
        script,
        work / "triplets.pickle",
    ]
    return float(subprocess.run(line, check=True, capture_output=True, cwd=work).stdout)
