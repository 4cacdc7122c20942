"""The report's pictures: examples as stored and as augmented, drawn by the real readers."""

import base64
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import tensorflow as tf

from tfx_vision.dataset import Dataset
from tfx_vision.errors import DataError, UsageError
from tfx_vision.inputs.draws import Draws, units_of
from tfx_vision.inputs.reader import Reader, make_reader
from tfx_vision.inputs.records import RecordFetcher
from tfx_vision.inputs.selection import Index, Selection
from tfx_vision.media.geometry import Array, resize, size_of
from tfx_vision.media.images import encode_image
from tfx_vision.schemas.fields import HEIGHT, SOURCE_ID, WIDTH
from tfx_vision.schemas.options import Size
from tfx_vision.schemas.tasks import task_module
from tfx_vision.schemas.wire import decode_example

_PANEL = (144, 216)
_GAP = 4
_MOST_BYTES = 36_000


@dataclass(frozen=True)
class Figure:
    source: str
    caption: str
    data_url: str


def _fit(size: Size) -> Size:
    factor = min(limit / side for limit, side in zip(_PANEL, size, strict=True))
    return max(2, round(size[0] * factor)), max(2, round(size[1] * factor))


def _strip(panels: Sequence[Array]) -> str:
    height, width = size_of(panels[-1])
    factor = min(1.0, _PANEL[0] / height, _PANEL[1] / width)
    shown = [
        resize(p, (max(1, round(len(p) * factor)), max(1, round(p.shape[1] * factor))))
        for p in panels
    ]
    tallest = max(map(len, shown))
    white = (255, 255, 255)
    row = np.hstack(
        [
            cv2.copyMakeBorder(p, 0, tallest - len(p), 0, _GAP, cv2.BORDER_CONSTANT, value=white)
            for p in shown
        ]
    )
    for quality in (85, 50, 20, 5):
        if len(data := encode_image(row[:, :-_GAP], "jpeg", quality)) <= _MOST_BYTES:
            break
    return "data:image/jpeg;base64," + base64.b64encode(data).decode()


class Gallery:
    """Runs the readers eagerly, one example at a time, so that each keeps its own shape."""

    def __init__(self, dataset: Dataset, split: str) -> None:
        self._data = Selection([(dataset, split)])

    @cached_property
    def _index(self) -> Index:
        return self._data.load_index()

    @cached_property
    def _fetcher(self) -> RecordFetcher:
        return RecordFetcher(self._index, remote=False)

    def _reader(self, size: Size, augmented: bool) -> Reader:
        try:
            crop = (size[0] * 4 // 5 or 1, size[1] * 4 // 5 or 1) if augmented else None
            return make_reader(self._data, size, crop)
        except UsageError:
            # Some tasks take no crop, and some no size either.
            with contextlib.suppress(UsageError):
                return make_reader(self._data, size)
            return make_reader(self._data)

    def _draw(self, numbers: Sequence[int], seed: int | None = None, note: str = "") -> Figure:
        records = self._fetcher.fetch(tf.constant(numbers, tf.int64))
        features = decode_example(records[0].numpy())
        stored = features[HEIGHT.key][0], features[WIDTH.key][0]
        reader = self._reader(_fit(stored), seed is not None)
        parsed = [
            reader.parse(reader.rows(record)) for record in records
        ] * reader.records_per_example
        draws = (
            Draws() if seed is None else Draws(units_of(tf.constant([0, seed])), reader.usual_steps)
        )
        example = {
            key: value.numpy()
            for key, value in reader.example(parsed[: reader.records_per_example], draws).items()
        }
        labels = self._data.labels
        if "label" in example and np.ndim(example["label"]) == 0 and example["label"] >= 0:
            note = note or labels.name_of(int(example["label"]))
        panels = task_module("validation", self._data.first.task).panels(example, labels)
        return Figure(
            features[SOURCE_ID.key][0].decode(), note or f"{stored[1]}x{stored[0]}", _strip(panels)
        )

    def record(self, number: int, note: str) -> Iterator[Figure]:
        """Nothing, if its shard cannot be read; the anomalies say why."""
        with contextlib.suppress(DataError, tf.errors.OpError):
            yield self._draw([number], note=note)

    def sheet(self, count: int, augmented: bool) -> Iterator[Figure]:
        examples = np.unique(np.linspace(0, self._data.examples - 1, count).astype(np.int64))
        with contextlib.suppress(DataError, tf.errors.OpError):
            seeds = tf.constant(np.stack([examples, examples], 1))
            sampler = self._reader(_PANEL, augmented).sampler(self._index)
            for example, numbers in zip(
                examples.tolist(), sampler(tf.constant(examples), seeds).numpy(), strict=True
            ):
                yield self._draw(numbers.tolist(), example if augmented else None)
