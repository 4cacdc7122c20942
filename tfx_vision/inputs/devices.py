"""Batches for models: no strings, weighted, and sent ahead to the devices."""

import inspect
import math
from typing import Any

import tensorflow as tf

from tfx_vision.inputs.pipeline import input_fn, is_training, open_reader
from tfx_vision.inputs.reader import Batch

_STREAM_OPTIONS = set(inspect.signature(input_fn).parameters) - {"size", "crop"}


def without_strings(batch: Batch) -> Batch:
    return {key: value for key, value in batch.items() if value.dtype != tf.string}


def _undiluted(
    batches: tf.data.Dataset, examples: int, context: tf.distribute.InputContext | None
) -> tf.data.Dataset:
    """Keras divides its loss by all rows, so padding goes.

    Replicas need shares of one size, so there the other rows make up for it.
    """
    replicas = context.num_replicas_in_sync if context else 1
    batch_size = batches.element_spec["weight"].shape[0] * replicas
    gain = math.ceil(examples / batch_size) * batch_size / examples

    def adjust(batch: Batch) -> Batch:
        if replicas > 1:
            return batch | {"weight": batch["weight"] * gain}
        rows = tf.math.count_nonzero(batch["weight"])
        return {key: value[:rows] for key, value in batch.items()}

    return batches.map(tf.autograph.experimental.do_not_convert(adjust))


def keras_input(
    dataset: Any,
    split: str = "train",
    batch_size: int | None = None,
    *,
    device: str | None = None,
    **options: Any,
) -> tf.data.Dataset:
    """`input_fn` as (inputs, target, weight) for `fit` and `evaluate`, in Keras 3 or `tf_keras`.

    Void pixels, unknown flow and padding have weight 0, and padding leaves evaluation's mean loss
    as it is. `device`, such as "GPU:0", prefetches batches to it.
    """
    reader = open_reader(
        dataset, split, **{k: v for k, v in options.items() if k not in _STREAM_OPTIONS}
    )
    batches = input_fn(dataset, split, batch_size, **options)
    if not is_training(split, options.get("training")):
        examples = reader.data.examples * (options.get("epochs") or 1)
        batches = _undiluted(batches, examples, options.get("input_context"))
    batches = batches.map(tf.autograph.experimental.do_not_convert(reader.supervised))
    return batches.apply(tf.data.experimental.prefetch_to_device(device, 2)) if device else batches


def distributed_input(
    strategy: tf.distribute.Strategy,
    dataset: Any,
    split: str = "train",
    batch_size: int | None = None,
    *,
    keras: bool = False,
    normalize: Any = False,
    **options: Any,
) -> tf.distribute.DistributedDataset:
    """Each replica's share of `input_fn`'s batches, without strings, prefetched to its device.

    Pixels stay uint8 by default: begin the model with `normalizing_layer`. With `keras`, the
    batches are those of `keras_input`.
    """

    def build(context: tf.distribute.InputContext) -> tf.data.Dataset:
        settings = {"input_context": context, "normalize": normalize, **options}
        if keras:
            return keras_input(dataset, split, batch_size, **settings)
        return input_fn(dataset, split, batch_size, **settings).map(without_strings)

    fetch_ahead = tf.distribute.InputOptions(
        experimental_fetch_to_device=True, experimental_per_replica_buffer_size=2
    )
    shares = strategy.distribute_datasets_from_function(build, fetch_ahead)
    if isinstance(shares, tf.distribute.DistributedDataset) and shares.cardinality > 0:
        # TensorFlow counts each replica's batch, and Keras would evaluate that many steps.
        shares._cardinality //= len(strategy.extended.worker_devices)
    return shares
