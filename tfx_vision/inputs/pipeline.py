"""`input_fn`: steps to positions, positions to records, records to batches."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import tensorflow as tf

from tfx_vision.errors import UsageError
from tfx_vision.inputs.augmenting import Augment, Augmentation, apply_own, chosen_steps
from tfx_vision.inputs.cache import PictureCache
from tfx_vision.inputs.draws import Draws
from tfx_vision.inputs.fetching import Share, fetch, usual_run
from tfx_vision.inputs.hoisting import Hoisted
from tfx_vision.inputs.leaks import require_no_leak
from tfx_vision.inputs.normalization import Normalize, as_configured, choose_scaling, normalized
from tfx_vision.inputs.order import Order
from tfx_vision.inputs.reader import Batch, Reader, make_reader
from tfx_vision.inputs.selection import Selection, custom_config
from tfx_vision.machine import reuse_freed_pictures, usable_cores
from tfx_vision.schemas.fields import SOURCE_ID
from tfx_vision.schemas.options import Size, known_split

_FOR_EVER = 2**62


def input_fn(
    dataset: Any,
    split: str = "train",
    batch_size: int | None = None,
    *,
    training: bool | None = None,
    augment: Augment = None,
    seed: int = 0,
    epochs: int | None = None,
    start_step: int = 0,
    input_context: tf.distribute.InputContext | None = None,
    size: Size | None = None,
    crop: Size | None = None,
    normalize: Normalize = True,
    cache_mb: int | None = None,
    run_length: int | None = None,
    threads: int | None = None,
    **task_options: Any,
) -> tf.data.Dataset:
    """Batches of one split, as dicts of tensors with static shapes.

    Args:
        dataset: A dataset folder, several, or the Trainer's FnArgs, whose `custom_config` then
            gives the defaults of `batch_size`, `size`, `crop`, `normalize` and `cache_mb`.
        split: Which split to read.
        batch_size: The global batch, over all replicas. Default: 32.
        training: Shuffle, augment and repeat for ever. Default: whether `split` is train.
        augment: Default: the task's usual steps when training. Or False; or the names of the steps
            wanted, among which may be "usual" and functions `(example, seed) -> example`.
        seed: With the position, it decides every random choice.
        epochs: Passes over the data. Rows with `weight` 0 pad the last batch.
        start_step: The global batch to begin at.
        input_context: This pipeline's share of each global batch.
        size: (height, width) to resize to.
        crop: (height, width) to cut or pad to after that: random when augmenting, else centred.
        normalize: True for the task's own; a preset; (mean, std) on the 0..255 scale; or False to
            keep uint8 for `normalizing_layer`.
        cache_mb: Memory in which to keep decoded pictures for later epochs. Default: none.
        run_length: Neighbouring records to read with one request. Default: 1 on a local disk.
        threads: Threads to decode with. The batches do not depend on it.
        **task_options: See the task's page.
    """
    if not isinstance(split, str):
        raise UsageError(f"split={split!r} should be a name, as in input_fn(dataset, 'train', 8)")
    configured = custom_config(dataset)
    batch_size = configured.get("batch_size") or 32 if batch_size is None else batch_size
    cache_mb = configured.get("cache_mb") if cache_mb is None else cache_mb
    _require_whole(
        cache_mb=(cache_mb, 0),
        batch_size=(batch_size, 1),
        seed=(seed, 0),
        start_step=(start_step, 0),
        epochs=(epochs, 1),
        run_length=(run_length, 1),
        threads=(threads, 1),
    )
    reader = open_reader(dataset, split, size, crop, **task_options)
    require_no_leak([part for part, _ in reader.data.parts])
    training = is_training(split, training)
    steps, functions = chosen_steps(training if augment is None else augment, reader)
    scaling = (
        None
        if normalize is False
        else choose_scaling(as_configured(normalize, dataset), reader.data)
    )
    epochs = epochs or (None if training else 1)

    run = run_length or usual_run(reader, batch_size)
    order = Order(reader.data.examples, batch_size, seed, training, run)
    share = Share.of(batch_size, input_context)
    end = epochs * order.count if epochs else _FOR_EVER
    last_step = math.ceil(end / batch_size)
    cache = PictureCache(cache_mb * 10**6) if cache_mb else None

    reuse_freed_pictures()
    threads = threads or usable_cores()
    chunks = fetch(reader, order, share, range(start_step, last_step), end)
    examples = _examples(chunks, reader, steps, functions, cache, threads)
    batches = examples.batch(share.per_replica, drop_remainder=True)
    if scaling:
        if lost := [key for key in reader.images if key not in batches.element_spec]:
            raise UsageError(
                f"An augmentation leaves out {lost[0]!r}. Return the whole example: "
                "example | {key: changed}"
            )
        if any(batches.element_spec[key].dtype != tf.uint8 for key in reader.images):
            raise UsageError(
                "An augmentation returns pixels that are not uint8, so their scale is unknown. "
                "Cast them back, or give normalize=False."
            )
        batches = batches.map(
            _traced(
                lambda batch: (
                    reader.widen(batch) | {k: normalized(batch[k], scaling) for k in reader.images}
                )
            ),
            num_parallel_calls=2,
            deterministic=True,
        )
    length = max(last_step - start_step, 0) * share.rows // share.per_replica
    batches = batches.apply(
        tf.data.experimental.assert_cardinality(length if epochs else tf.data.INFINITE_CARDINALITY)
    )
    options = tf.data.Options()
    # Sharding by file would break the order. `input_context` shards by position instead.
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    options.threading.max_intra_op_parallelism = 1
    options.threading.private_threadpool_size = threads
    # Autotuning times every operation, which small examples feel.
    options.autotune.enabled = False
    return batches.prefetch(2).with_options(options)


def _examples(
    chunks: tf.data.Dataset,
    reader: Reader,
    steps: set[str],
    functions: list[Augmentation],
    cache: PictureCache | None,
    threads: int,
) -> tf.data.Dataset:
    def prepare(rows: Sequence[Batch], seed: tf.Tensor, units: tf.Tensor, real: tf.Tensor) -> Any:
        parsed = [replace(reader.parse(row), cache=cache) for row in rows]
        example = {"id": parsed[0][SOURCE_ID.key]} | reader.example(parsed, Draws(units, steps))
        marks = {"id": tf.where(real, example["id"], ""), "weight": tf.cast(real, tf.float32)}
        return example, marks, [tf.random.fold_in(seed, n) for n in range(len(functions))]

    def finish(*passed: tf.Tensor) -> Batch:
        example, marks, seeds = hoisted.for_example(*passed)
        for function, seed in zip(functions, seeds, strict=True):
            example = apply_own(function, example, seed)
        if "weight" in example:
            marks = marks | {"weight": marks["weight"] * tf.cast(example["weight"], tf.float32)}
        return example | marks

    hoisted = Hoisted(prepare, chunks.element_spec)
    planned = chunks.map(_traced(lambda *chunk: hoisted.for_chunk(*chunk))).unbatch()
    return planned.map(_traced(finish, functions), 4 * threads, deterministic=True)


def is_training(split: str, training: bool | None) -> bool:
    return known_split(split) == "train" if training is None else training


def open_reader(
    dataset: Any, split: str, size: Size | None = None, crop: Size | None = None, **options: Any
) -> Reader:
    configured = custom_config(dataset)
    data = Selection.of(dataset, split)
    return make_reader(
        data, size or configured.get("size"), crop or configured.get("crop"), **options
    )


def _traced(function: Callable[..., Any], users: Iterable[Augmentation] = ()) -> Callable[..., Any]:
    """Skips AutoGraph, which takes seconds and which only users' own functions need."""
    return function if list(users) else tf.autograph.experimental.do_not_convert(function)


def _require_whole(**values: tuple[Any, int]) -> None:
    for name, (value, least) in values.items():
        if value is not None and not (hasattr(value, "__index__") and least <= value < _FOR_EVER):
            raise UsageError(f"{name}={value!r} should be a whole number of at least {least}")
