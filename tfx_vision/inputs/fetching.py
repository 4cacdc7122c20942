"""The stream of serialised records that a pipeline's share of each batch needs."""

import math
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from tfx_vision.errors import UsageError
from tfx_vision.inputs.draws import units_of
from tfx_vision.inputs.order import Order
from tfx_vision.inputs.reader import Reader
from tfx_vision.inputs.records import RecordFetcher

# What one request to an object store should fetch, and what a batch's runs may hold together.
_RUN_BYTES, _CHUNK_BYTES = 2 << 20, 128 << 20
_LONGEST_RUN = 64
# Each fetch costs 2 ms to set up, so small batches are fetched together.
_LOCAL_CHUNK_BYTES, _LOCAL_CHUNK_ROWS = 8 << 20, 256


@dataclass(frozen=True)
class Share:
    """The rows of each global batch that this pipeline makes."""

    first_row: int
    rows: int
    per_replica: int

    @classmethod
    def of(cls, batch_size: int, context: tf.distribute.InputContext | None) -> "Share":
        context = context or tf.distribute.InputContext()
        replicas = math.lcm(context.num_replicas_in_sync, context.num_input_pipelines)
        if batch_size % replicas:
            raise UsageError(
                f"batch_size={batch_size} is global, and must divide among {replicas} replicas"
            )
        rows = batch_size // context.num_input_pipelines
        return cls(context.input_pipeline_id * rows, rows, batch_size // replicas)


def usual_run(reader: Reader, batch_size: int) -> int:
    if not reader.data.is_remote or reader.records_per_example > 1:
        return 1
    wanted = min(_RUN_BYTES, _CHUNK_BYTES / batch_size) / reader.data.record_bytes
    return max(1, min(int(wanted), _LONGEST_RUN))


def fetch(reader: Reader, order: Order, share: Share, steps: range, end: int) -> tf.data.Dataset:
    """Chunks of examples: their records, seeds and draws, and which are more than padding."""
    index = reader.data.load_index()
    sampler = reader.sampler(index)
    in_runs = reader.data.is_remote or order.run > 1
    fetcher = RecordFetcher(index, in_runs)
    example_bytes = reader.data.record_bytes * reader.records_per_example
    wanted_rows = int(min(_LOCAL_CHUNK_BYTES / example_bytes, _LOCAL_CHUNK_ROWS))
    length = order.run if in_runs else max(1, wanted_rows // share.rows)

    @tf.autograph.experimental.do_not_convert
    def read_chunk(first: tf.Tensor) -> tuple[Any, ...]:
        chunk = tf.range(tf.maximum(first, steps.start), tf.minimum(first + length, steps.stop))
        rows = tf.range(share.first_row, share.first_row + share.rows, dtype=tf.int64)
        positions = tf.reshape(chunk[:, None] * order.batch_size + rows, [-1])
        examples, seeds = order.examples(positions), _seeds(order.seed, positions)
        # Evaluation samples the same records whatever the seed and epoch.
        numbers = sampler(examples, seeds if order.shuffle else _seeds(0, examples))
        # A tensor for each of an example's records, since slicing strings copies them.
        records = map(fetcher.fetch, tf.unstack(numbers, reader.records_per_example, axis=1))
        return tuple(map(reader.rows, records)), seeds, units_of(seeds), positions < end

    first = steps.start // length * length if steps else steps.stop
    chunks = tf.data.Dataset.range(first, steps.stop, length)
    return chunks.map(read_chunk, num_parallel_calls=2, deterministic=True)


def _seeds(seed: int, positions: tf.Tensor) -> tf.Tensor:
    return tf.stack([tf.zeros_like(positions) + seed, positions], 1)
