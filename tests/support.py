"""Helpers that read datasets with TensorFlow and Pillow, independently of our own code."""

import io
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import tfx_vision
from tfx_vision.samples.files import save_image
from tfx_vision.samples.scenes import texture

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real sample files are absent")
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


def records(dataset, split="*"):
    """Every record as a dict, sorted by id. A single value stands alone, a list stays a list."""
    import tensorflow as tf

    files = sorted(map(str, Path(dataset).glob(f"Split-{split}/*")))
    varying = {field.key for field in tfx_vision.open_dataset(dataset).record.varying}
    found = []
    for data in tf.data.TFRecordDataset(files).as_numpy_iterator():
        record = {}
        for key, feature in tf.train.Example.FromString(data).features.feature.items():
            values = list(getattr(feature, feature.WhichOneof("kind")).value)
            record[key] = values[0] if len(values) == 1 and key not in varying else values
        found.append(record)
    return sorted(
        found,
        key=lambda r: (r["source/id"].split(b"#")[0], r.get("frames/frameNos"), r["source/id"]),
    )


def ids(dataset, split="*"):
    return [record["source/id"].decode() for record in records(dataset, split)]


def pixels(data, mode="RGB"):
    image = Image.open(io.BytesIO(data) if isinstance(data, bytes) else data)
    return np.asarray(image.convert(mode) if mode else image).astype(int)


def triplet_frames(dataset, name=None):
    return [
        pixels(record[f"frames/{key}"])
        for record in records(dataset)
        if name in (None, record["frames/videoName"].decode())
        for key in ("frame0", "frameT", "frame1")
    ]


def reasons(dataset):
    return {Path(reject.path).name: reject.reason for reject in dataset.rejects()}


def batches(dataset, count=None, split="train", batch_size=1, **options):
    """NumPy batches: one plain pass by default, or `count` of them in training."""
    options = {"training": count is not None, **options}
    stream = tfx_vision.input_fn(dataset, split, batch_size, **options)
    return list((stream.take(count) if count else stream).as_numpy_iterator())


def examples(dataset, count=None, **options):
    return [{k: v[0] for k, v in batch.items()} for batch in batches(dataset, count, **options)]


def photo(seed, size=(48, 64)):
    return texture(np.random.default_rng(seed), size, (128, 128, 128), 25)


def encoded(array, kind="PNG", **options):
    buffer = io.BytesIO()
    (array if isinstance(array, Image.Image) else Image.fromarray(array)).save(
        buffer, kind, **options
    )
    return buffer.getvalue()


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def picture_table(folder, header, rows, pictures="."):
    """A CSV, and the picture N.png for each row that starts with the number N."""
    for number in {int(row.partition(",")[0]) for row in rows}:
        save_image(folder / pictures / f"{number}.png", photo(number, (8, 8)))
    return write(folder / "a.csv", "\n".join([f"id,{header}", *rows]))


def flo(vectors):
    height, width = vectors.shape[:2]
    return b"PIEH" + np.array([width, height], "<i4").tobytes() + vectors.astype("<f4").tobytes()


def numbered(count, size=(48, 64)):
    """Frames whose left half is grey level 8 x their number."""
    frames = np.stack([np.roll(photo(0, size), number, 0) for number in range(count)])
    frames[:, :, : size[1] // 2] = (8 * np.arange(count) % 256)[:, None, None, None]
    return frames


def number_of(frame):
    return round(frame[:, 2 : frame.shape[1] // 4].mean() / 8)


def ffmpeg(*arguments, frames=None):
    source = []
    if frames is not None:
        size = f"{frames.shape[2]}x{frames.shape[1]}"
        source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", size, "-r", "25", "-i", "-"]
    command = ["ffmpeg", "-v", "error", "-y", *source, *map(str, arguments)]
    data = b"" if frames is None else frames.tobytes()
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def save_yuv(path, yuv, bits=8, **tags):
    """Three lossless frames of one colour, given as code values."""
    layout = "yuv420p" if bits == 8 else "yuv420p10le"
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", 25, {"qp": "0"}, width=32, height=32, pix_fmt=layout
        )
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        frame = av.VideoFrame(32, 32, layout)
        for plane, value in zip(frame.planes, yuv, strict=True):
            np.frombuffer(plane, np.uint8 if bits == 8 else "<u2")[:] = value
        for frame.pts in range(3):
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def command(*arguments, **options):
    """Runs `tfx-vision` in a new process."""
    line = [sys.executable, "-m", "tfx_vision", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, **options)


def python(script, *arguments, **options):
    line = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, cwd=ROOT, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def contents(folder):
    """Every visible file's bytes, by its path in the folder."""
    names = {path.relative_to(folder).as_posix(): path for path in Path(folder).rglob("*")}
    return {
        name: path.read_bytes() for name, path in names.items() if path.is_file() and name[0] != "."
    }
