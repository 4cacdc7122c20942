"""Batches for models: no strings, weighted, and sent ahead to the devices."""

import inspect
from typing import Any

import tensorflow as tf

from tfx_vision.inputs.pipeline import input_fn, open_reader
from tfx_vision.inputs.reader import Batch

_STREAM_OPTIONS = set(inspect.signature(input_fn).parameters) - {"size", "crop"}


def without_strings(batch: Batch) -> Batch:
    return {key: value for key, value in batch.items() if value.dtype != tf.string}


def keras_input(
    dataset: Any,
    split: str = "train",
    batch_size: int | None = None,
    *,
    device: str | None = None,
    **options: Any,
) -> tf.data.Dataset:
    """`input_fn` as (inputs, target, weight) for `fit` and `evaluate`, in Keras 3 or `tf_keras`.

    Void pixels, unknown flow and padding have weight 0. `device`, such as "GPU:0", prefetches
    batches to it.
    """
    reader = open_reader(
        dataset, split, **{k: v for k, v in options.items() if k not in _STREAM_OPTIONS}
    )
    batches = input_fn(dataset, split, batch_size, **options).map(
        tf.autograph.experimental.do_not_convert(reader.supervised)
    )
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
    return strategy.distribute_datasets_from_function(build, fetch_ahead)
