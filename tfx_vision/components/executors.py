"""What our executors share: Beam on a named runner, and staying off the GPU."""

import copy
import os
import pickle
import subprocess
import sys
from typing import Any

import tensorflow as tf
from tfx.types import artifact_utils

from tfx_vision import storage
from tfx_vision.conversion.beam_args import IN_PROCESS_RUNNER, is_local, with_package
from tfx_vision.dataset import Dataset, open_dataset
from tfx_vision.errors import DataError, UsageError

Artifacts = dict[str, list[Any]]
Properties = dict[str, Any]

# A file, since Kubeflow does not carry an artifact's custom properties through unchanged.
_DATASET_POINTER = "dataset.txt"


class NamedRunner:
    """For Beam executors. TFX would build an sdist of itself, and Beam would download Prism."""

    def __init__(self, context: Any = None) -> None:
        given = list(getattr(context, "beam_pipeline_args", None) or [])
        if given:
            context = copy.copy(context)
            context.beam_pipeline_args = None
        super().__init__(context)  # type: ignore[call-arg]
        self._beam_pipeline_args = (
            [*given, f"--runner={IN_PROCESS_RUNNER}"] if is_local(given) else with_package(given)
        )


def sees_gpu() -> bool:
    return bool(tf.config.list_physical_devices("GPU"))


class OffTheGpu:
    """For executors that run TensorFlow on data alone; they implement `work`.

    TensorFlow claims a GPU's memory on first use and never returns it, and hiding the GPU would
    hide it from a Trainer in the same process. So where there is one, a child does the work.
    """

    _context: Any

    def work(self, inputs: Artifacts, outputs: Artifacts, properties: Properties) -> None:
        raise NotImplementedError

    def Do(
        self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: Properties
    ) -> None:
        if not sees_gpu():
            self.work(input_dict, output_dict, exec_properties)
            return
        context = copy.copy(self._context)
        if arguments := getattr(self, "_beam_pipeline_args", None):
            context.beam_pipeline_args = arguments
        artifacts = [
            artifact_utils.jsonify_artifact_dict(each) for each in (input_dict, output_dict)
        ]
        child = subprocess.run(
            [sys.executable, "-m", "tfx_vision.components.cpu_child"],
            input=pickle.dumps((type(self), context, *artifacts, exec_properties)),
            stdout=subprocess.PIPE,
            env=os.environ | {"CUDA_VISIBLE_DEVICES": "-1"},
            check=True,
        )
        result = pickle.loads(child.stdout)
        if isinstance(result, Exception):
            raise result
        for key, finished in artifact_utils.parse_artifact_dict(result).items():
            for artifact, state in zip(output_dict[key], finished, strict=True):
                artifact.set_mlmd_artifact(state.mlmd_artifact)


def uri_of(artifacts: Artifacts, key: str) -> str:
    return artifact_utils.get_single_uri(artifacts[key])


def point_to_dataset(artifact_uri: str, dataset: Dataset) -> None:
    storage.write_bytes(storage.join(artifact_uri, _DATASET_POINTER), dataset.path.encode())


def dataset_of(artifact_uri: str) -> Dataset:
    """The dataset that an artifact is, or was made from."""
    pointer = storage.join(artifact_uri, _DATASET_POINTER)
    try:
        return open_dataset(
            storage.read_bytes(pointer).decode() if storage.exists(pointer) else artifact_uri
        )
    except UsageError:
        raise UsageError(
            f"{artifact_uri} did not come from a tfx-vision ExampleGen or VisionStatisticsGen. "
            "Connect one of those, or use the stock component."
        ) from None


def facts_of(examples: Any) -> Any:
    """An `Examples` artifact for the same records without their pixels."""
    facts = copy.deepcopy(examples)
    facts.uri = dataset_of(examples.uri).file("facts")
    return facts


def require_train(datasets: list[Dataset]) -> None:
    for dataset in datasets:
        if "train" not in dataset.counts:
            raise DataError(
                f"{dataset.path} has no train split. Add one, or draw one with "
                "--splits train=9,eval=1."
            )
