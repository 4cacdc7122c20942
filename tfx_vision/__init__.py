"""Raw vision data in; validated TFRecords and GPU-ready batches out."""

import importlib
from typing import TYPE_CHECKING, Any

from tfx_vision.errors import DataError, UsageError, VisionError

if TYPE_CHECKING:
    from tfx_vision.conversion.driver import convert
    from tfx_vision.dataset import Dataset, open_dataset
    from tfx_vision.inputs.devices import distributed_input, keras_input
    from tfx_vision.inputs.normalization import normalizing_layer
    from tfx_vision.inputs.pipeline import input_fn

__all__ = [
    "DataError",
    "Dataset",
    "UsageError",
    "VisionError",
    "convert",
    "distributed_input",
    "input_fn",
    "keras_input",
    "normalizing_layer",
    "open_dataset",
]

# Loaded on first use: TensorFlow and Beam each take seconds to import.
_HOMES = {
    "convert": "conversion.driver",
    "Dataset": "dataset",
    "open_dataset": "dataset",
    "input_fn": "inputs.pipeline",
    "keras_input": "inputs.devices",
    "distributed_input": "inputs.devices",
    "normalizing_layer": "inputs.normalization",
    "Report": "components.report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
