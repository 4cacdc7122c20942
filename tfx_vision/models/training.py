"""The Trainer's `run_fn`: trains the task's reference model, evaluates it and exports it."""

import difflib
import json
import os
import statistics
from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from tfx_vision import storage
from tfx_vision.console import say
from tfx_vision.errors import UsageError
from tfx_vision.inputs import normalization
from tfx_vision.inputs.devices import distributed_input
from tfx_vision.inputs.normalization import Scaling
from tfx_vision.inputs.reader import Reader, make_reader
from tfx_vision.inputs.selection import Selection
from tfx_vision.inputs.serving import input_specs
from tfx_vision.models.export import export_model, load_weights
from tfx_vision.models.loop import Loop
from tfx_vision.models.reference import ReferenceModel
from tfx_vision.models.settings import reader_options
from tfx_vision.schemas.tasks import task_module
from tfx_vision.schemas.training import METRICS, TrainingOptions

# What `custom_config` may give.
_SETTINGS = (
    "batch_size", "size", "crop", "normalize", "input_options", "cache_mb", "seed",
    "checkpoint_dir", "checkpoint_seconds",
)  # fmt: skip


def choose_strategy() -> tf.distribute.Strategy:
    if len(json.loads(os.environ.get("TF_CONFIG", "{}")).get("cluster", {})):
        return tf.distribute.MultiWorkerMirroredStrategy()
    if tf.config.list_physical_devices("GPU") or len(tf.config.list_logical_devices("CPU")) > 1:
        kind = "GPU" if tf.config.list_physical_devices("GPU") else "CPU"
        return tf.distribute.MirroredStrategy(
            [device.name for device in tf.config.list_logical_devices(kind)]
        )
    return tf.distribute.get_strategy()


def run_fn(fn_args: Any) -> None:
    # A multi-worker strategy must exist before any other TensorFlow call.
    strategy = choose_strategy()
    config, defaults = fn_args.custom_config or {}, TrainingOptions()
    _refuse_misspelt(config)
    steps, seed = fn_args.train_steps or defaults.train_steps, config.get("seed", 0)
    data = Selection.of(fn_args, "train")
    options = reader_options(data, config)
    if options["size"] and not config.get("size"):
        say(
            "Resizing pictures to {}x{} for the model; --size and --crop choose.".format(
                *options["size"]
            )
        )
    scaling = _scaling(fn_args, data)
    model = _build(make_reader(data, **options), scaling, strategy, seed)
    if base_model := getattr(fn_args, "base_model", None):
        load_weights(model, base_model)

    def batches(split: str, **more: Any) -> Any:
        batch_size = config.get("batch_size", defaults.batch_size)
        return distributed_input(
            strategy,
            fn_args,
            split,
            batch_size,
            seed=seed,
            **{**model.input_options, **options},
            **more,
        )

    is_chief = (
        not isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
        or strategy.extended.should_checkpoint
    )
    checkpoints = config.get("checkpoint_dir") or storage.join(fn_args.model_run_dir, "checkpoints")
    log = (
        tf.summary.create_file_writer(fn_args.model_run_dir)
        if is_chief
        else tf.summary.create_noop_writer()
    )
    loop = Loop(model, strategy, steps, checkpoints, is_chief)
    start = loop.step
    losses = loop.train(
        batches("train", start_step=start), log, config.get("checkpoint_seconds", 60)
    )
    scores = loop.evaluate(batches("eval", cache_mb=0)) if fn_args.eval_files else {}
    if not is_chief:
        return

    with log.as_default(steps):
        for name, value in scores.items():
            tf.summary.scalar(f"eval/{name}", value)
    log.close()
    export_model(model, scaling, fn_args.serving_model_dir)
    tenth = max(1, len(losses) // 10)
    metrics = {
        "steps": steps,
        "resumed_from": start,
        "replicas": strategy.num_replicas_in_sync,
        "first_loss": statistics.fmean(losses[:tenth]) if losses else None,
        "last_loss": statistics.fmean(losses[-tenth:]) if losses else None,
        "error_name": model.error_name,
        "baseline_name": model.baseline_name,
        "eval": scores,
    }
    storage.write_bytes(
        storage.join(fn_args.model_run_dir, METRICS), json.dumps(metrics, indent=2).encode()
    )
    for path in tf.io.gfile.glob(
        [storage.join(checkpoints, name) for name in ("checkpoint", "ckpt-*")]
    ):
        tf.io.gfile.remove(path)


def _refuse_misspelt(config: Mapping[str, Any]) -> None:
    """Other keys may be meant for the platform."""
    for key in sorted(config.keys() - _SETTINGS):
        if close := difflib.get_close_matches(key, _SETTINGS, 1, 0.8):
            raise UsageError(f"The Trainer's custom_config has {key!r}. Did you mean {close[0]}?")


def _scaling(fn_args: Any, data: Selection) -> Scaling:
    normalize = normalization.as_configured(True, fn_args)
    if (
        fn_args.transform_output
        and normalization.scaling_name(normalize, data) == normalization.MEASURED
    ):
        from tfx_vision.models.preprocessing import measured_scaling

        return measured_scaling(fn_args.transform_output)
    return normalization.choose_scaling(normalize, data)


def _build(
    reader: Reader, scaling: Scaling, strategy: tf.distribute.Strategy, seed: int
) -> ReferenceModel:
    keras.utils.set_random_seed(seed)
    with strategy.scope():
        model = task_module("models", reader.data.first.task).MODEL(reader, scaling)
        model(
            {
                name: tf.zeros([1, *spec.shape], spec.dtype)
                for name, spec in input_specs(reader).items()
                if name in reader.served
            }
        )
    return model
