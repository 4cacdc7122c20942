"""Reading records by number, straight from their offsets."""

from collections.abc import Callable

import tensorflow as tf

from tfx_vision.inputs.selection import Index

_REMOTE_BUFFER = 1 << 20
_REMOTE_REQUESTS = 16
_TEXT = tf.TensorSpec([], tf.string)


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
        first = tf.range(count)
        if self._remote:
            # One request serves neighbours.
            follows = (numbers[1:] == numbers[:-1] + 1) & (shards[1:] == shards[:-1])
            first = tf.boolean_mask(first, tf.concat([[True], ~follows], 0))
        runs = tf.data.Dataset.from_tensor_slices(
            (
                tf.gather(paths, first),
                tf.gather(offsets, first),
                first,
                tf.concat([first[1:], [count]], 0),
            )
        )
        if self._remote:
            read = runs.interleave(
                self._open, _REMOTE_REQUESTS, count, num_parallel_calls=_REMOTE_REQUESTS
            )
        else:
            read = _flat_map_in_place(runs, self._open)
        # TensorFlow's errors name no file, and it reads past the end of a cut one in silence.
        # So errors are dropped, and what failed shows as a gap in the slots.
        end = tf.data.Dataset.from_tensors((tf.constant(-1, tf.int64), b""))
        batches = read.ignore_errors(log_warning=True).concatenate(end).batch(count)
        slots, records = batches.take(1).get_single_element()
        in_place = tf.reduce_sum(tf.cast(slots == tf.range(tf.size(slots, tf.int64)), tf.int64))
        gap = tf.minimum(in_place, count - 1)
        whole = tf.debugging.Assert(
            in_place == count,
            ["A shard is missing, cut short or damaged. Convert again to restore it:", paths[gap]],
        )
        with tf.control_dependencies([whole]):
            return tf.identity(records)

    def _open(
        self, path: tf.Tensor, offset: tf.Tensor, start: tf.Tensor, stop: tf.Tensor
    ) -> tf.data.Dataset:
        shard = tf.raw_ops.TFRecordDatasetV2(
            filenames=path,
            compression_type="",
            buffer_size=_REMOTE_BUFFER if self._remote else 0,
            byte_offsets=offset,
        )
        # The range advances on an error too. `take` would retry a missing file for ever.
        return tf.data.Dataset.zip(
            tf.data.Dataset.range(start, stop), tf.data.experimental.from_variant(shard, _TEXT)
        )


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
