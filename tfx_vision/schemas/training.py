"""Options of the pipeline's later stages, and of its steps on a cluster."""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from tfx_vision.schemas.options import Count, doc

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
