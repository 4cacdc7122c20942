"""For each task, `write(folder, count, size)` generates raw data and returns its INPUT."""

from pathlib import Path
from typing import Any

from tfx_vision.schemas.tasks import task_module


def write_sample(task: str, folder: Path, **settings: Any) -> Path:
    return task_module("samples", task).write(folder, **settings)
