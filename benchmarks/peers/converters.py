"""Each task's conversion with OpenCV: sources to work items, and an item to feature dicts."""

import csv
import itertools
import math
import re
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

_TRAIN_IDS = np.full(256, 255, np.uint8)
_TRAIN_IDS[[7, 8, 11, 12, 13, 17, *range(19, 29), 31, 32, 33]] = range(19)


def _jpeg(bgr, quality=95):
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _frames(path):
    capture = cv2.VideoCapture(str(path))
    while (result := capture.read())[0]:
        yield result[1]


def _chunks(values, length):
    values = iter(values)
    while len(chunk := list(itertools.islice(values, length))) == length:
        yield chunk


def _checked(path):
    """Decodes once, so that a damaged file fails here and not in training."""
    data = Path(path).read_bytes()
    height, width = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR).shape[:2]
    return {"image/encoded": [data], "image/height": [height], "image/width": [width]}


def items(task, source):
    source = Path(source)
    if task in ("boxes", "thumbnails"):
        rows = defaultdict(list)
        with source.open() as file:
            for path, *cells in list(csv.reader(file, delimiter="," if task == "boxes" else ";"))[
                task == "boxes" :
            ]:
                rows[str(source.parent / path)].append(cells)
        return list(rows.items())
    patterns = {"segmentation": "leftImg8bit/*/*/*", "tracking": "*/gt/gt.txt"}
    return sorted(map(str, source.glob(patterns.get(task, "*/*"))))


def triplets(path, height, width, quality=95):
    encoded = (_jpeg(cv2.resize(frame, (width, height)), quality) for frame in _frames(path))
    for number, frames in enumerate(_chunks(encoded, 3)):
        features = {f"frames/frame{name}": [data] for name, data in zip("0T1", frames, strict=True)}
        yield features | {
            "frames/frameNos": [3 * number + i for i in range(3)],
            "image/height": [height],
        }


def flow(path, height, width):
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    estimator.setFinestScale(0)
    estimator.setPatchStride(5)
    estimator.setGradientDescentIterations(10)
    estimator.setVariationalRefinementIterations(0)
    refinement = cv2.VariationalRefinement.create()
    refinement.setFixedPointIterations(4)
    refinement.setSorIterations(3)
    refinement.setOmega(1.9)
    working = (64 * width // height, 64)
    for clip in _chunks(
        (cv2.resize(f, working, interpolation=cv2.INTER_AREA) for f in _frames(path)), 16
    ):
        grey = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in clip]
        fields = (
            refinement.calc(*pair, cv2.medianBlur(estimator.calc(*pair, None), 3))
            for pair in itertools.pairwise(grey)
        )
        yield {
            "video": [
                _jpeg(cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA))
                for frame in clip
            ],
            "motion": [
                (
                    cv2.resize(f, (width, height), interpolation=cv2.INTER_AREA) * (height / 64)
                ).tobytes()
                for f in fields
            ],
            "label": [int(Path(path).parent.name[-1])],
        }


def segmentation(path):
    mask = cv2.imread(
        path.replace("_leftImg8bit", "_gtFine_labelIds").replace("leftImg8bit", "gtFine"),
        cv2.IMREAD_UNCHANGED,
    )
    yield _checked(path) | {
        "gt/encoded": [cv2.imencode(".png", cv2.LUT(mask, _TRAIN_IDS))[1].tobytes()]
    }


def classification(path):
    yield _checked(path) | {"image/class/label": [int(Path(path).parent.name[-1])]}


def boxes(item):
    features = _checked(item[0])
    corners = np.array([row[1:] for row in item[1]], float) / (
        (features["image/width"] + features["image/height"]) * 2
    )
    edges = {
        f"image/object/bbox/{e}": v
        for e, v in zip(("xmin", "ymin", "xmax", "ymax"), corners.T.tolist(), strict=True)
    }
    yield features | edges | {"image/object/class/label": [1] * len(corners)}


def thumbnails(item):
    features = _checked(item[0])
    for row in item[1]:
        yield features | {"numbers": [int(number) for number in re.findall(r"\d+", " ".join(row))]}


def tracking(path):
    rows = np.loadtxt(path, delimiter=",", dtype=int).tolist()
    for number, objects in itertools.groupby(rows, lambda row: row[0]):
        frame = cv2.imread(str(Path(path).parents[1] / "img1" / f"{number:06}.jpg"))
        mean = cv2.mean(frame)[:3]
        for _, track, x, y, w, h, *_ in objects:
            zoom = 127 / math.sqrt((w + (w + h) / 2) * (h + (w + h) / 2))
            move = np.array(
                [[zoom, 0, 127 - zoom * (x + w / 2)], [0, zoom, 127 - zoom * (y + h / 2)]]
            )
            crop = cv2.warpAffine(frame, move, (255, 255), borderValue=mean)
            yield {"image/encoded": [_jpeg(crop, 90)], "track/id": [track], "track/frame": [number]}
