"""The inputs: real footage where the shared samples are present, generated scenes otherwise."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import av
import cv2
import numpy as np

from tfx_vision.samples.files import save_image, save_rows, save_video
from tfx_vision.samples.scenes import Scene

SAMPLES = Path(__file__).parents[2] / "shared" / "data"
FOOTAGE = SAMPLES / "video/codecs/big_buck_bunny_0_30.webm"


def footage(size: tuple[int, int], start: int = 0) -> Iterator[np.ndarray]:
    """Endless RGB frames."""
    if not FOOTAGE.exists():
        scene = Scene(start, size)
        yield from (scene.render(time).pixels for time in itertools.count())
    while True:
        with av.open(str(FOOTAGE)) as container:
            for frame in itertools.islice(container.decode(video=0), 60 + start % 400, None):
                yield frame.to_ndarray(format="rgb24", height=size[0], width=size[1])


@functools.cache
def _photographs() -> list[np.ndarray]:
    patterns = (
        "images/exif/*_1.jpg",
        "flow/kitti/frame1.png",
        "segmentation/voc_2007_000129/*.jpg",
        "images/jpeg/rgb.jpg",
    )
    paths = [path for pattern in patterns for path in sorted(SAMPLES.glob(pattern))]
    return [cv2.imread(str(p), cv2.IMREAD_COLOR_RGB) for p in paths] or [
        Scene(0, (900, 1400)).render().pixels
    ]


def photograph(seed: int, size: tuple[int, int]) -> np.ndarray:
    """A different region of a real photograph for each seed, with a sensor's noise."""
    rng, source = np.random.default_rng(seed), _photographs()[seed % len(_photographs())]
    rows, columns = (int(side * rng.uniform(0.5, 1)) for side in source.shape[:2])
    top, left = rng.integers(0, np.subtract(source.shape[:2], (rows, columns)) + 1)
    step = max(1, rows // (2 * size[0]))
    pixels = cv2.resize(source[top : top + rows : step, left : left + columns : step], size[::-1])
    return cv2.add(pixels, rng.integers(0, 3, (*size, 1), np.uint8).repeat(3, 2))


def clips(folder: Path, count: int, frames: int, size: tuple[int, int]) -> Path:
    source = footage(size)
    for number in range(count):
        save_video(
            folder / f"class{number % 4}" / f"{number}.mp4",
            itertools.islice(source, frames),
            crf=21,
        )
    return folder


def street_scenes(folder: Path, count: int) -> Path:
    for number in range(count):
        split = "val" if number % 10 == 0 else "train"
        name = f"{split}/city/city_{number:06}_000019"
        save_image(folder / f"leftImg8bit/{name}_leftImg8bit.png", photograph(number, (1024, 2048)))
        ids = np.array([7, 26, 24, 0], np.uint8)[Scene(number, (256, 512), shapes=12).render().mask]
        save_image(folder / f"gtFine/{name}_gtFine_labelIds.png", ids.repeat(4, 0).repeat(4, 1))
    return folder


def class_folders(folder: Path, count: int, size: tuple[int, int]) -> Path:
    for number in range(count):
        save_image(folder / f"class{number % 10}" / f"{number}.jpg", photograph(number, size))
    return folder


def annotated(folder: Path, count: int, header: list[str], row: str, rows_each: int) -> Path:
    rows = list(header)
    for number in range(count):
        save_image(
            folder / f"{number}.jpg",
            photograph(number, [(480, 640), (427, 640), (500, 375)][number % 3]),
        )
        rows += [
            row.format(name=f"{number}.jpg", low=10 + 20 * box, high=200 + 20 * box)
            for box in range(rows_each)
        ]
    return save_rows(folder / "annotations.csv", rows)


def sequences(folder: Path, count: int, frames: int) -> Path:
    source = footage((720, 1280))
    for sequence in range(count):
        rows = []
        for number, pixels in enumerate(itertools.islice(source, frames), 1):
            save_image(folder / f"{sequence}/img1/{number:06}.jpg", pixels)
            rows += [
                f"{number},{t},{100 + 300 * t + number},{200 + number},"
                f"{60 + 70 * t},{110 + 40 * t},1,1,1"
                for t in range(3)
            ]
        save_rows(folder / f"{sequence}/gt/gt.txt", rows)
    return folder


@dataclass(frozen=True)
class Workload:
    task: str
    description: str
    write: Callable[[Path], Path]
    options: dict = field(default_factory=dict)
    reading: dict = field(default_factory=dict)
    peer: dict = field(default_factory=dict)
    """What the stock converter is given besides `options`."""

    def source(self, folder: Path) -> Path:
        """Generates the input once, and returns its INPUT."""
        done = folder.with_suffix(".input")
        if not done.exists():
            done.write_text(str(self.write(folder)))
        return Path(done.read_text())


def _with(write: Callable[..., Path], *arguments: object) -> Callable[[Path], Path]:
    return lambda folder: write(folder, *arguments)


TRIPLET_SIZE = {"height": 256, "width": 448}
WORKLOADS = {
    "triplets": Workload(
        "triplets",
        "8 H.264 720p clips, 2,112 frames, to 256x448; stock at the TF1 JPEG 100",
        _with(clips, 8, 264, (720, 1280)),
        TRIPLET_SIZE,
        {"crop": (224, 224)},
        {"quality": 100},
    ),
    "flow": Workload(
        "flow",
        "32 H.264 240x320 clips, 5,120 frames, to 40x60",
        _with(clips, 32, 160, (240, 320)),
        {"height": 40, "width": 60},
        {"pad_to": (40, 64), "augment": False},
    ),
    "segmentation": Workload(
        "segmentation",
        "100 PNG pairs of 2048x1024",
        _with(street_scenes, 100),
        {},
        {"size": (224, 224), "augment": False},
    ),
    "classification": Workload(
        "classification",
        "20,000 JPEGs of 96x96",
        _with(class_folders, 20_000, (96, 96)),
        {},
        {"size": (64, 64)},
    ),
    "boxes": Workload(
        "boxes",
        "3,000 JPEGs of about 640x480, 7 boxes each",
        _with(
            annotated,
            3000,
            ["path,label,xmin,ymin,xmax,ymax"],
            "{name},thing,{low},{low},{high},{high}",
            7,
        ),
        {},
        {"size": (320, 320)},
    ),
    "thumbnails": Workload(
        "thumbnails",
        "1,500 such JPEGs, 2 rows each",
        _with(annotated, 1500, [], "{name};(100, 200);[{low}, {low}, {high}, {high}]", 2),
    ),
    "tracking": Workload("tracking", "1,200 720p frames, 3 objects each", _with(sequences, 24, 50)),
}
EXTRA = {
    "triplets-95": Workload(
        "triplets",
        "the same, with stock at our JPEG 95",
        lambda folder: WORKLOADS["triplets"].source(folder.with_name("triplets")),
        TRIPLET_SIZE,
    ),
    "triplets-small": Workload(
        "triplets",
        "2 clips of 180x320, 120 frames, to 128x224",
        _with(clips, 2, 60, (180, 320)),
        {"height": 128, "width": 224},
    ),
    "triplets-1080p": Workload(
        "triplets",
        "4 H.264 1080p clips, 720 frames, to 360x640",
        _with(clips, 4, 180, (1080, 1920)),
        {"height": 360, "width": 640},
    ),
    "classification-photos": Workload(
        "classification",
        "2,000 JPEGs of 375x500",
        _with(class_folders, 2000, (375, 500)),
        {},
        {"size": (224, 224)},
    ),
    "long-video": Workload(
        "triplets", "one 720p video, 1,800 frames", _with(clips, 1, 1800, (720, 1280)), TRIPLET_SIZE
    ),
}
ALL = WORKLOADS | EXTRA
