"""ExampleGens: the conversion that `tfx-vision convert` runs, as TFX components."""

import json
import os
import posixpath
from collections.abc import Callable
from typing import Any, ClassVar

from tfx import types
from tfx.dsl.components.base import (
    base_beam_component,
    base_beam_executor,
    base_driver,
    executor_spec,
)
from tfx.orchestration.portable import base_driver as portable_driver
from tfx.proto import example_gen_pb2, range_config_pb2
from tfx.proto.orchestration import driver_output_pb2
from tfx.types import artifact_utils, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from tfx_vision import storage
from tfx_vision.components.executors import (
    Artifacts,
    NamedRunner,
    Properties,
    point_to_dataset,
    uri_of,
)
from tfx_vision.components.sources import resolve
from tfx_vision.console import say
from tfx_vision.conversion.commit import copy_dataset
from tfx_vision.conversion.driver import convert_sources
from tfx_vision.conversion.jobs import CONVERSION_VERSION
from tfx_vision.conversion.planning import Plan, make_plan
from tfx_vision.schemas.manifest import SCHEMA
from tfx_vision.schemas.options import Options, parse_options
from tfx_vision.schemas.tasks import get_task

_FINGERPRINT = "input_fingerprint"
# Kubeflow runs no driver, but puts its run's id here, so that it never reuses a stale conversion.
_EACH_KUBEFLOW_RUN = "{{$.pipeline_job_uuid}}"
# A local executor runs in its driver's process, and need not list the sources again. The plan is
# packed, since after a cache hit nothing collects it.
_last_plan: dict[str, Callable[[], Plan]] = {}


class Spec(types.ComponentSpec):
    PARAMETERS: ClassVar[dict[str, Any]] = {
        "task": ExecutionParameter(type=str),
        "input_base": ExecutionParameter(type=str),
        "options": ExecutionParameter(type=str),
        "input_config": ExecutionParameter(type=example_gen_pb2.Input, optional=True),
        "output_config": ExecutionParameter(type=example_gen_pb2.Output, optional=True),
        "range_config": ExecutionParameter(type=range_config_pb2.RangeConfig, optional=True),
        "work_dir": ExecutionParameter(type=str, optional=True),
        _FINGERPRINT: ExecutionParameter(type=str),
    }
    INPUTS: ClassVar[dict[str, Any]] = {}
    OUTPUTS: ClassVar[dict[str, Any]] = {
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "facts": ChannelParameter(type=standard_artifacts.Examples),
        "schema": ChannelParameter(type=standard_artifacts.Schema),
    }


def _fingerprint(properties: Properties) -> str:
    request = resolve(properties)
    plan = make_plan(request.task, request.sources, request.options)
    fingerprint = f"{CONVERSION_VERSION}-{request.span}-{plan.fingerprint()}"
    _last_plan.clear()
    _last_plan[fingerprint] = plan.packed()
    return fingerprint


class Driver(base_driver.BaseDriver, portable_driver.BaseDriver):
    """Puts a digest of every file that is used into the cache key, each time the pipeline runs."""

    def __init__(self, metadata_handler: Any = None, **keywords: Any) -> None:
        handle = metadata_handler or next(iter(keywords.values()))
        base_driver.BaseDriver.__init__(self, handle)
        portable_driver.BaseDriver.__init__(self, handle)

    def run(self, execution_info: Any) -> Any:
        output = driver_output_pb2.DriverOutput()
        output.exec_properties[_FINGERPRINT].string_value = _fingerprint(
            execution_info.exec_properties
        )
        return output

    def resolve_exec_properties(
        self, exec_properties: Properties, pipeline_info: Any, component_info: Any
    ) -> Properties:
        """The same, for notebooks' InteractiveContext."""
        return exec_properties | {_FINGERPRINT: _fingerprint(exec_properties)}


class Executor(NamedRunner, base_beam_executor.BaseBeamExecutor):
    def Do(
        self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: Properties
    ) -> None:
        say("Converting")
        request, uri = resolve(exec_properties), storage.absolute(uri_of(output_dict, "examples"))
        # TFX deletes a failed output and gives a retry a new one, so resuming needs its own folder.
        beside = (
            uri
            if storage.is_remote(uri)
            else storage.join(posixpath.dirname(posixpath.dirname(uri)), "work")
        )
        work_dir = exec_properties.get("work_dir") or beside
        planned = _last_plan.pop(exec_properties[_FINGERPRINT], None)
        dataset = convert_sources(
            request.task,
            request.sources,
            work_dir,
            request.options,
            self._beam_pipeline_args,
            planned() if planned else None,
        )
        if work_dir != uri:
            dataset = copy_dataset(dataset, uri)

        facts = uri_of(output_dict, "facts")
        for name, split in dataset.manifest.splits.items():
            for shard in split.shards:
                storage.link_or_copy(
                    dataset.file(shard.facts_path(name)),
                    storage.join(facts, shard.records_path(name)),
                )
        point_to_dataset(facts, dataset)
        storage.write_bytes(
            storage.join(uri_of(output_dict, "schema"), SCHEMA),
            storage.read_bytes(dataset.file(SCHEMA)),
        )
        for artifact in output_dict["examples"] + output_dict["facts"]:
            artifact.split_names = artifact_utils.encode_split_names(list(dataset.counts))
            artifact.span = request.span
            if request.version is not None:
                artifact.version = request.version


class VisionExampleGen(base_beam_component.BaseBeamComponent):
    """Outputs `examples` (a dataset folder), `facts` (its records without pixels) and `schema`.

    It is no `FileBasedExampleGen`, which on Kubeflow gets TFX's driver and loses its resources.

    Args:
        input_base: The folder or annotation file to convert.
        input_config: Patterns below `input_base`, which may hold `{SPAN}`, `{VERSION}` or a date.
        output_config: Its hash buckets are the weights by which groups are split.
        range_config: Which span to convert, if not the latest.
        work_dir: A dataset folder that keeps finished shards between runs.
        **options: The options of `tfx-vision convert`, with underscores.
    """

    SPEC_CLASS = Spec
    EXECUTOR_SPEC = executor_spec.BeamExecutorSpec(Executor)
    DRIVER_CLASS = Driver
    TASK: ClassVar[str]

    def __init__(
        self,
        input_base: Any,
        input_config: Any = None,
        output_config: Any = None,
        range_config: Any = None,
        *,
        work_dir: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        values = parse_options(get_task(self.TASK).options, options).without()
        values |= {
            name: storage.absolute(values[name]) for name in Options.PATHS if values.get(name)
        }
        spec = Spec(
            task=self.TASK,
            input_base=storage.absolute(input_base)
            if isinstance(input_base, str | os.PathLike)
            else input_base,
            options=json.dumps(values, sort_keys=True),
            input_config=input_config,
            output_config=output_config,
            range_config=range_config,
            work_dir=work_dir and storage.absolute(work_dir),
            input_fingerprint=_EACH_KUBEFLOW_RUN,
            **{key: types.Channel(type=output.type) for key, output in Spec.OUTPUTS.items()},
        )
        super().__init__(spec=spec)


class TripletExampleGen(VisionExampleGen):
    TASK = "triplets"


class SegmentationExampleGen(VisionExampleGen):
    TASK = "segmentation"


class FlowClipExampleGen(VisionExampleGen):
    TASK = "flow"


class ThumbnailExampleGen(VisionExampleGen):
    TASK = "thumbnails"


class TrackingExampleGen(VisionExampleGen):
    TASK = "tracking"


class BoxExampleGen(VisionExampleGen):
    TASK = "boxes"


class ClassificationExampleGen(VisionExampleGen):
    TASK = "classification"


def example_gen_class(task: str) -> type[VisionExampleGen]:
    get_task(task)
    return next(kind for kind in VisionExampleGen.__subclasses__() if task == kind.TASK)
