"""Reading records by number, straight from their offsets."""

from collections.abc import Callable

import tensorflow as tf

from tfx_vision.inputs.draws import Number
from tfx_vision.inputs.selection import Index

_REMOTE_BUFFER = 1 << 20
_REMOTE_REQUESTS = 16
_TEXT = tf.TensorSpec([], tf.string)
_FAULT = "A shard is missing, unreadable, cut short or damaged. Convert again to restore it:"


class RecordFetcher:
    def __init__(self, index: Index, remote: bool) -> None:
        self._paths = tf.constant(index.paths)
        self._starts = tf.constant(index.starts, tf.int64)
        self._offsets = tf.constant(index.offsets)
        self._remote = remote

    def fetch(self, numbers: tf.Tensor) -> tf.Tensor:
        """The serialised records. Fails, naming the shard, if one cannot be read."""
        if not self._remote:
            return self._read(numbers)
        order = tf.argsort(numbers)
        return tf.gather(self._read(tf.gather(numbers, order)), tf.math.invert_permutation(order))

    def _read(self, numbers: tf.Tensor) -> tf.Tensor:
        shards = tf.searchsorted(self._starts, numbers, side="right") - 1
        paths, offsets = tf.gather(self._paths, shards), tf.gather(self._offsets, numbers)
        count = tf.size(numbers, tf.int64)
        if self._remote:
            follows = (numbers[1:] == numbers[:-1] + 1) & (shards[1:] == shards[:-1])
            read = _in_runs(paths, offsets, follows)
        else:
            read = _one_by_one(paths, offsets)
        # TensorFlow's errors name no file, and it reads past the end of a cut one in silence.
        # So errors are dropped, and what failed shows as a gap in the slots.
        end = tf.data.Dataset.from_tensors((tf.constant(-1, tf.int64), b""))
        batches = read.ignore_errors(log_warning=self._remote).concatenate(end).batch(count)
        slots, records = batches.take(1).get_single_element()
        in_place = tf.reduce_sum(tf.cast(slots == tf.range(tf.size(slots, tf.int64)), tf.int64))
        gap = tf.minimum(in_place, count - 1)
        whole = tf.debugging.Assert(in_place == count, [_FAULT, paths[gap]])
        with tf.control_dependencies([whole]):
            return tf.identity(records)


def _one_by_one(paths: tf.Tensor, offsets: tf.Tensor) -> tf.data.Dataset:
    """(slot, record). A second file that cannot be opened makes the end of a cut one an error."""
    places = tuple(tf.stack([part, tf.zeros_like(part)], 1) for part in (paths, offsets))
    records = _flat_map_in_place(
        tf.data.Dataset.from_tensor_slices(places),
        lambda path, offset: _open(path, offset, 0).take(1),
    )
    return _with_slots(records, 0, tf.size(paths, tf.int64))


def _in_runs(paths: tf.Tensor, offsets: tf.Tensor, follows: tf.Tensor) -> tf.data.Dataset:
    """(slot, record), with one request for each run of neighbours."""
    count = tf.size(paths, tf.int64)
    starts = tf.boolean_mask(tf.range(count), tf.concat([[True], ~follows], 0))
    stops = tf.concat([starts[1:], [count]], 0)
    runs = tf.data.Dataset.from_tensor_slices(
        (tf.gather(paths, starts), tf.gather(offsets, starts), starts, stops)
    )
    return runs.interleave(
        lambda path, offset, *span: _with_slots(_open(path, offset, _REMOTE_BUFFER), *span),
        _REMOTE_REQUESTS,
        count,
        num_parallel_calls=_REMOTE_REQUESTS,
    )


def _open(path: tf.Tensor, offset: tf.Tensor, buffer: int) -> tf.data.Dataset:
    shard = tf.raw_ops.TFRecordDatasetV2(
        filenames=path, compression_type="", buffer_size=buffer, byte_offsets=offset
    )
    return tf.data.experimental.from_variant(shard, _TEXT)


def _with_slots(records: tf.data.Dataset, start: Number, stop: Number) -> tf.data.Dataset:
    # The range advances on an error too. Without it, a missing file would be retried for ever.
    return tf.data.Dataset.zip(tf.data.Dataset.range(start, stop), records)


def _flat_map_in_place(
    dataset: tf.data.Dataset, function: Callable[..., tf.data.Dataset]
) -> tf.data.Dataset:
    """`flat_map`, which would hand each call to another thread: half the cost of a small record."""
    traced = tf.function(function, autograph=False).get_concrete_function(*dataset.element_spec)
    parts = tf.raw_ops.MapDataset(
        input_dataset=tf.data.experimental.to_variant(dataset),
        other_arguments=traced.captured_inputs,
        f=traced,
        output_types=[tf.variant],
        output_shapes=[[]],
        use_inter_op_parallelism=False,
    )
    spec = tf.type_spec_from_value(traced.structured_outputs)
    # TensorFlow does not call a function that only returns its argument.
    return tf.data.experimental.from_variant(parts, spec).flat_map(lambda part: part)
