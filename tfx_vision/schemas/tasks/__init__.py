"""The tasks. Each is a module here, with a namesake in every other layer's `tasks` package."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from tfx_vision.errors import UsageError
from tfx_vision.schemas.fields import Record
from tfx_vision.schemas.options import Options

TASK_NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))


@dataclass(frozen=True)
class Task:
    options: type[Options]
    record: Callable[[Any], Record]


def task_module(layer: str, name: str) -> ModuleType:
    if name not in TASK_NAMES:
        raise UsageError(f"There is no task {name!r}. Choose from: {', '.join(TASK_NAMES)}")
    return importlib.import_module(f"tfx_vision.{layer}.tasks.{name}")


def get_task(name: str) -> Task:
    return task_module("schemas", name).TASK
