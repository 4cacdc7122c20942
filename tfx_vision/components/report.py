"""The HTML report as a TFX component."""

from typing import Any, ClassVar

from tfx import types
from tfx.dsl.components.base import base_component, base_executor, executor_spec
from tfx.types import artifact_utils, standard_artifacts
from tfx.types.component_spec import ChannelParameter

from tfx_vision import storage
from tfx_vision.components.executors import Artifacts, OffTheGpu, Properties, dataset_of, uri_of
from tfx_vision.components.validator import load_statistics, read_verdict
from tfx_vision.console import say
from tfx_vision.validation.report import render_report
from tfx_vision.validation.validate import validate

REPORT = "report.html"


class Report(types.Artifact):
    """A folder that holds `report.html`."""

    # Kubeflow imports the class by this name, and allows it only one dot.
    TYPE_NAME = "tfx_vision.Report"


class Spec(types.ComponentSpec):
    PARAMETERS: ClassVar[dict[str, Any]] = {}
    INPUTS: ClassVar[dict[str, Any]] = {
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "statistics": ChannelParameter(type=standard_artifacts.ExampleStatistics, optional=True),
        "anomalies": ChannelParameter(type=standard_artifacts.ExampleAnomalies, optional=True),
    }
    OUTPUTS: ClassVar[dict[str, Any]] = {"report": ChannelParameter(type=Report)}


class Executor(OffTheGpu, base_executor.BaseExecutor):
    def work(self, inputs: Artifacts, outputs: Artifacts, properties: Properties) -> None:
        say("Writing the report")
        dataset = dataset_of(uri_of(inputs, "examples"))
        statistics = (
            load_statistics(artifact_utils.get_single_instance(inputs["statistics"]))
            if inputs.get("statistics")
            else None
        )
        if statistics and inputs.get("anomalies"):
            page = render_report(dataset, read_verdict(uri_of(inputs, "anomalies")), statistics)
        else:
            result = validate(dataset, statistics=statistics)
            page = render_report(dataset, result.verdict, result.statistics)
        storage.write_bytes(storage.join(uri_of(outputs, "report"), REPORT), page.encode())


class VisionReport(base_component.BaseComponent):
    """Outputs `report`. Given only `examples`, it computes statistics and anomalies itself."""

    SPEC_CLASS = Spec
    EXECUTOR_SPEC = executor_spec.ExecutorClassSpec(Executor)

    def __init__(self, examples: Any, statistics: Any = None, anomalies: Any = None) -> None:
        super().__init__(
            spec=Spec(
                examples=examples,
                statistics=statistics,
                anomalies=anomalies,
                report=types.Channel(type=Report),
            )
        )
