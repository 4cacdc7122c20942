"""The assembled pipeline, and its local and Kubeflow runners. They need the `tfx` extra."""

from tfx_vision.pipelines.assembly import create_pipeline
from tfx_vision.pipelines.kubeflow import compile_pipeline
from tfx_vision.pipelines.local import RunResult, prune, run

__all__ = ["RunResult", "compile_pipeline", "create_pipeline", "prune", "run"]
