"""Options of the pipeline's later stages, and of its steps on a cluster."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from tfx_vision import storage
from tfx_vision.errors import UsageError
from tfx_vision.schemas.manifest import SCHEMA
from tfx_vision.schemas.options import Count, doc, parse_options, split_options

METRICS = "metrics.json"
"""What our `run_fn` leaves in the Trainer's `model_run`."""

SizeText = Annotated[str, Meta(pattern=r"^[1-9]\d*([xX, ][1-9]\d*)?$")]
Amount = Annotated[float, Meta(gt=0)]


class TrainingOptions(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    train_steps: Annotated[Count, doc("batches to train on", "N")] = 200
    batch_size: Annotated[Count, doc("examples in a global batch", "N")] = 16
    size: Annotated[SizeText | None, doc("resize when reading", "HxW")] = None
    crop: Annotated[SizeText | None, doc("crop when reading, after any resize", "HxW")] = None
    normalize: Annotated[
        str | None,
        doc("measured, unit, or a preset such as imagenet (default: the task's)", "NAME"),
    ] = None
    cache_mb: Annotated[Count | None, doc("memory for decoded pictures", "MB")] = None
    module_file: Annotated[str | None, doc("a Python file with your own run_fn", "FILE")] = None
    schema: Annotated[str | None, doc("an edited schema to validate against", "FILE")] = None
    baseline: Annotated[str | None, doc("a dataset to measure drift from", "DATASET")] = None
    strict: Annotated[bool, doc("stop on warnings too")] = False

    def custom_config(self) -> dict[str, Any]:
        """What Transform and the Trainer must agree on."""
        sizes = {name: _size(text) for name in ("size", "crop") if (text := getattr(self, name))}
        return {"normalize": self.normalize or True, **sizes}

    def trainer_config(self) -> dict[str, Any]:
        """With what only training reads, so that changing it does not run Transform again."""
        return self.custom_config() | {"batch_size": self.batch_size, "cache_mb": self.cache_mb}


def _size(text: str) -> list[int]:
    sides = [int(side) for side in re.findall(r"\d+", text)]
    return [sides[0], sides[-1]]


def parse_training(options: Mapping[str, Any], out: str) -> tuple[TrainingOptions, dict[str, Any]]:
    """With the options that are not about training."""
    given, options = split_options(TrainingOptions, options)
    for name in {"size", "crop"} & given.keys():
        if isinstance(given[name], int | list | tuple):
            given[name] = "x".join(
                map(str, [given[name]] if isinstance(given[name], int) else given[name])
            )
    training = parse_options(TrainingOptions, given)
    _require_usable_paths(training, out)
    return training, options


def _require_usable_paths(training: TrainingOptions, out: str) -> None:
    if module := training.module_file:
        if not storage.stat(storage.absolute(module)):
            raise UsageError(
                f"--module-file {module} is not a file. It should define run_fn(fn_args)."
            )
        if not re.fullmatch(r"[^.@]+\.py", os.path.basename(module)):
            raise UsageError(f"TFX cannot import {module}. Give it a name such as train_v2.py.")
        if not re.search(rb"\brun_fn\b|import \*", storage.read_bytes(storage.absolute(module))):
            raise UsageError(f"--module-file {module} should define run_fn(fn_args).")
    dataset = storage.join(out, "dataset")
    rewritten = [os.path.realpath(path) for path in (out, dataset, storage.join(dataset, SCHEMA))]
    for flag, path in (("--baseline", training.baseline), ("--schema", training.schema)):
        if path and os.path.realpath(storage.absolute(path)) in rewritten:
            raise UsageError(
                f"{flag} {path} is what this run writes anew. Copy it elsewhere, and give the copy."
            )


class ClusterOptions(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    container_image: Annotated[str | None, doc("the image built from our Dockerfile", "IMAGE")] = (
        None
    )
    output: Annotated[str | None, doc("where to write the pipeline spec", "FILE.yaml")] = None
    cpus: Annotated[Amount, doc("CPU limit of conversion and training", "N")] = 8
    memory: Annotated[Amount, doc("their memory limit", "GB")] = 32
    gpus: Annotated[int, Meta(ge=0), doc("GPUs for the Trainer", "N")] = 0
    gpu_type: Annotated[
        str, doc("nvidia.com/gpu on Kubeflow; such as NVIDIA_TESLA_T4 on Vertex AI", "TYPE")
    ] = "nvidia.com/gpu"
