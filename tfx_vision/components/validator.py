"""An ExampleValidator that adds the vision checks, and stops the pipeline on errors."""

import contextlib
import json
import os
from collections.abc import Sequence
from typing import Any, ClassVar

import msgspec
import xxhash
from tfx import types
from tfx.components.example_validator import executor as stock_executor
from tfx.components.statistics_gen import stats_artifact_utils
from tfx.dsl.components.base import base_component, base_executor, executor_spec
from tfx.types import artifact_utils, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter
from tfx.types.standard_component_specs import ExampleValidatorSpec
from tfx.utils import io_utils

from tfx_vision import storage
from tfx_vision.components.executors import Artifacts, Properties, dataset_of, uri_of
from tfx_vision.console import say
from tfx_vision.dataset import open_dataset
from tfx_vision.errors import DataError, UsageError
from tfx_vision.schemas.tfdv import parse_schema, schema_text
from tfx_vision.validation.anomalies import Verdict
from tfx_vision.validation.statistics import Statistics
from tfx_vision.validation.validate import Baseline, read_baseline, read_schema, validate

_VERDICT = "verdict.json"
_CUSTOM_CONFIG = "custom_validation_config"


class ValidationFailed(DataError):
    pass


def load_statistics(artifact: Any, excluded: Sequence[str] = ()) -> dict[str, Statistics]:
    splits = [
        split
        for split in artifact_utils.decode_split_names(artifact.split_names)
        if split not in excluded
    ]
    return {
        split: stats_artifact_utils.load_statistics(artifact, split).proto() for split in splits
    }


def read_verdict(anomalies_uri: str) -> Verdict:
    return msgspec.json.decode(
        storage.read_bytes(storage.join(anomalies_uri, _VERDICT)), type=Verdict
    )


def _require_pass(verdict: Verdict) -> None:
    if not verdict.passed:
        raise ValidationFailed(str(verdict))


class Spec(types.ComponentSpec):
    PARAMETERS: ClassVar[dict[str, Any]] = {
        **ExampleValidatorSpec.PARAMETERS,
        "schema_text": ExecutionParameter(type=str, optional=True),
        "baseline": ExecutionParameter(type=str, optional=True),
        "baseline_digest": ExecutionParameter(type=str, optional=True),
        "strict": ExecutionParameter(type=int),
        "stop": ExecutionParameter(type=int),
    }
    INPUTS: ClassVar[dict[str, Any]] = {
        **ExampleValidatorSpec.INPUTS,
        "baseline_statistics": ChannelParameter(
            type=standard_artifacts.ExampleStatistics, optional=True
        ),
    }
    OUTPUTS: ClassVar[dict[str, Any]] = ExampleValidatorSpec.OUTPUTS


class Executor(base_executor.BaseExecutor):
    def Do(
        self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: Properties
    ) -> None:
        say("Validating")
        source = artifact_utils.get_single_instance(input_dict["statistics"])
        dataset = dataset_of(source.uri)
        statistics = load_statistics(
            source, json.loads(exec_properties.get("exclude_splits") or "[]")
        )
        if text := exec_properties.get("schema_text"):
            schema = parse_schema(text.encode(), "schema_file")
        else:
            schema = read_schema(io_utils.get_only_uri_in_dir(uri_of(input_dict, "schema")))
        baseline = None
        if path := exec_properties.get("baseline"):
            baseline = read_baseline(path, dataset.task)
        # A resolver's "latest" can include this very run's statistics.
        elif earlier := [
            each for each in input_dict.get("baseline_statistics", []) if each.uri != source.uri
        ]:
            latest = max(earlier, key=lambda each: (each.span, each.id))
            baseline = Baseline(load_statistics(latest), None)
            # They may be the stock component's, or outlive their dataset.
            with contextlib.suppress(UsageError):
                baseline = baseline._replace(dataset=dataset_of(latest.uri))
        custom = {_CUSTOM_CONFIG: config} if (config := exec_properties.get(_CUSTOM_CONFIG)) else {}
        result = validate(
            dataset, schema, baseline, bool(exec_properties["strict"]), statistics, **custom
        )

        output = artifact_utils.get_single_instance(output_dict["anomalies"])
        output.split_names, output.span = (
            artifact_utils.encode_split_names(list(statistics)),
            source.span,
        )
        for split, found in result.tfdv_anomalies.items():
            storage.write_bytes(
                storage.join(output.uri, f"Split-{split}", stock_executor.DEFAULT_FILE_NAME),
                found.SerializeToString(),
            )
        storage.write_bytes(storage.join(output.uri, _VERDICT), msgspec.json.encode(result.verdict))
        blessed = dict.fromkeys(statistics, int(result.verdict.passed))
        output.set_json_value_custom_property(stock_executor.ARTIFACT_PROPERTY_BLESSED_KEY, blessed)
        if exec_properties["stop"]:
            _require_pass(result.verdict)


class VisionExampleValidator(base_component.BaseComponent):
    """Outputs the standard `anomalies` artifact, with the vision checks' among TFDV's.

    Args:
        statistics: From VisionStatisticsGen.
        schema: From the ExampleGen, or any other.
        exclude_splits: Splits to leave unchecked.
        schema_file: An edited schema, read now, to use in place of `schema`.
        baseline: A dataset folder to measure drift from.
        baseline_statistics: Or a channel of earlier statistics, such as the previous span's.
        strict: Fail on warnings too.
        stop: Fail this step when validation fails. TFX deletes a failed step's output, so to keep
            the anomalies and a report, pass False and put a `VisionGate` after them.
        **stock: Any other argument of this TFX line's ExampleValidator.
    """

    SPEC_CLASS = Spec
    EXECUTOR_SPEC = executor_spec.ExecutorClassSpec(Executor)

    def __init__(
        self,
        statistics: Any,
        schema: Any,
        exclude_splits: Sequence[str] | None = None,
        *,
        schema_file: str | os.PathLike[str] | None = None,
        baseline: str | os.PathLike[str] | None = None,
        baseline_statistics: Any = None,
        strict: bool = False,
        stop: bool = True,
        **stock: Any,
    ) -> None:
        path = baseline and storage.absolute(baseline)
        is_local = path and not storage.is_remote(path)
        spec = Spec(
            statistics=statistics,
            schema=schema,
            exclude_splits=json.dumps(list(exclude_splits or [])),
            # Contents, not paths, go into the cache key.
            schema_text=schema_text(read_schema(os.fspath(schema_file))).decode()
            if schema_file
            else None,
            baseline=path,
            baseline_digest=xxhash.xxh3_64_hexdigest(
                msgspec.json.encode(open_dataset(path).manifest)
            )
            if path and is_local
            else None,
            baseline_statistics=baseline_statistics,
            strict=int(strict),
            stop=int(stop),
            anomalies=types.Channel(type=standard_artifacts.ExampleAnomalies),
            **stock,
        )
        super().__init__(spec=spec)


class GateSpec(types.ComponentSpec):
    PARAMETERS: ClassVar[dict[str, Any]] = {}
    INPUTS: ClassVar[dict[str, Any]] = {
        "anomalies": ChannelParameter(type=standard_artifacts.ExampleAnomalies)
    }
    OUTPUTS: ClassVar[dict[str, Any]] = {}


class GateExecutor(base_executor.BaseExecutor):
    def Do(
        self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: Properties
    ) -> None:
        _require_pass(read_verdict(uri_of(input_dict, "anomalies")))


class VisionGate(base_component.BaseComponent):
    """Fails if validation did. Make later steps wait for it with `add_upstream_node`."""

    SPEC_CLASS = GateSpec
    EXECUTOR_SPEC = executor_spec.ExecutorClassSpec(GateExecutor)

    def __init__(self, anomalies: Any) -> None:
        super().__init__(spec=GateSpec(anomalies=anomalies))
