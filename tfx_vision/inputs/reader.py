"""What a task provides to `input_fn`: sample, then view, then decode."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import tensorflow as tf

from tfx_vision.errors import UsageError
from tfx_vision.inputs.decoding import Parsed, parse_fixed, with_lists
from tfx_vision.inputs.draws import Draws
from tfx_vision.inputs.selection import Index, Selection
from tfx_vision.inputs.view import Pair, View
from tfx_vision.limits import MAX_PIXELS
from tfx_vision.schemas import fields
from tfx_vision.schemas.options import Size
from tfx_vision.schemas.tasks import task_module

Batch = dict[str, tf.Tensor]
"""A batch, or one example of it."""
Sampler = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
"""Maps [N] examples and their [N, 2] seeds to [N, records_per_example] record numbers."""


class SizesDiffer(UsageError):
    pass


class Reader:
    """A subclass's keyword-only constructor arguments are the task's `input_fn` options."""

    images: ClassVar[tuple[str, ...]] = ("image",)
    """Batch keys that are normalised."""
    normalization: ClassVar[str] = "unit"
    steps: ClassVar[tuple[str, ...]] = ("crop", "flip", "vertical_flip")
    usual_steps: ClassVar[tuple[str, ...]] = ("crop", "flip")
    records_per_example: ClassVar[int] = 1
    keys: ClassVar[tuple[str, ...]] = (fields.IMAGE.key,)
    """Record keys that it parses."""
    refuses: ClassVar[tuple[tuple[str, str], ...]] = ()
    """Which of `size` and `crop` it cannot take, and why."""

    def __init__(self, data: Selection, size: Size | None, crop: Size | None) -> None:
        self.data = data
        self.size, self.crop = checked_size("size", size), checked_size("crop", crop)
        output = self.crop or self.size or data.stored_size
        if output is None:
            low, high = data.statistics.smallest, data.statistics.largest
            paths = " and ".join(dict.fromkeys(dataset.path for dataset, _ in data.parts))
            raise SizesDiffer(
                f"The pictures in {paths} differ in size, from {low} to {high} "
                "(height, width), so they cannot be batched. Give size=(height, width) or "
                "crop=(height, width); on the command line, --size or --crop."
            )
        self.output: Size = output

    @property
    def served(self) -> Mapping[str, tuple[str, tuple[int, ...]]]:
        """For each input of a served model, its record key and the shape of its bytes."""
        return {"image": (fields.IMAGE.key, ())}

    def sampler(self, index: Index) -> Sampler:
        return lambda examples, seeds: examples[:, None]

    @property
    def _fields(self) -> list[fields.Field]:
        keys = {*self.keys, fields.SOURCE_ID.key}
        keys |= set() if self.data.stored_size else {fields.HEIGHT.key, fields.WIDTH.key}
        keys |= {fields.FORMAT.key} if len(self.data.statistics.formats) > 1 else set()
        return [field for field in self.data.first.record if field.key in keys]

    def rows(self, records: tf.Tensor) -> Batch:
        """What can be parsed from serialised records together."""
        return parse_fixed(records, self._fields)

    def parse(self, row: Batch) -> Parsed:
        size, codecs = self.data.stored_size, self.data.statistics.formats
        features = with_lists(row, self._fields)
        source: Pair = size or (
            tf.cast(features[fields.HEIGHT.key], tf.int32),
            tf.cast(features[fields.WIDTH.key], tf.int32),
        )
        return Parsed(features, source, codecs, features.get(fields.FORMAT.key))

    def example(self, records: Sequence[Parsed], draws: Draws) -> Batch:
        record = self.sample(records[0], draws)
        view = self.view(record.size, draws).flipped(draws)
        return self.inputs(record, view) | self.targets(record, view)

    def serve(self, records: Mapping[str, Parsed]) -> Batch:
        """The model's inputs from a request, exactly as evaluation makes them."""
        first = next(iter(records.values()))
        features = {
            key: value for record in records.values() for key, value in record.features.items()
        }
        return self.inputs(
            Parsed(features, first.size, first.codecs), self.view(first.size, Draws())
        )

    def sample(self, record: Parsed, draws: Draws) -> Parsed:
        """Chooses among a record's frames while they are still encoded."""
        return record

    def view(self, source: Pair, draws: Draws) -> View:
        scaled = self.size or (source if self.crop else self.output)
        return View.cropped(source, scaled, self.output, draws)

    def inputs(self, record: Parsed, view: View) -> Batch:
        return {"image": record.image(record[fields.IMAGE.key], view)}

    def targets(self, record: Parsed, view: View) -> Batch:
        raise NotImplementedError

    def widen(self, batch: Batch) -> Batch:
        """Restores the TF1 loader's dtypes, for batches that are normalised on the host."""
        return batch

    def supervised(self, batch: Batch) -> tuple[Any, tf.Tensor, tf.Tensor]:
        """Inputs, target and the weight of each of the target's elements, for Keras's `fit`."""
        raise NotImplementedError


def checked_size(name: str, size: Any) -> Size | None:
    if size is None:
        return None
    try:
        height, width = (int(side) for side in size)
    except (TypeError, ValueError):
        height = width = 0
    if min(height, width) < 1 or height * width > MAX_PIXELS or (height, width) != tuple(size):
        raise UsageError(f"{name}={size!r} should be (height, width), two whole numbers above 0")
    return height, width


def reader_class(task: str) -> type[Reader]:
    return task_module("inputs", task).READER


def require_usable_shape(task: str, **shapes: Any) -> None:
    for name, reason in reader_class(task).refuses:
        if shapes[name]:
            raise UsageError(reason)


def make_reader(
    data: Selection, size: Size | None = None, crop: Size | None = None, **options: Any
) -> Reader:
    kind = reader_class(data.first.task)
    known = [
        p.name for p in inspect.signature(kind).parameters.values() if p.kind is p.KEYWORD_ONLY
    ]
    if unknown := sorted(set(options) - set(known)):
        raise UsageError(
            f"{unknown[0]!r} is not an input option of {data.first.task}. "
            f"Its own options are: {', '.join(known) or 'none'}"
        )
    require_usable_shape(data.first.task, size=size, crop=crop)
    return kind(data, size, crop, **options)
