"""The stock StatisticsGen, reading facts in place of pixels."""

import tensorflow_data_validation as tfdv
from tfx import components
from tfx.components.statistics_gen import executor
from tfx.dsl.components.base import executor_spec
from tfx.types import artifact_utils

from tfx_vision.components.executors import (
    Artifacts,
    NamedRunner,
    Properties,
    dataset_of,
    facts_of,
    point_to_dataset,
    uri_of,
)
from tfx_vision.console import say
from tfx_vision.validation.statistics import stats_options

_OPTIONS = "stats_options_json"


class Executor(NamedRunner, executor.Executor):
    def Do(
        self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: Properties
    ) -> None:
        say("Computing statistics")
        examples = artifact_utils.get_single_instance(input_dict["examples"])
        given = exec_properties.get(_OPTIONS)
        options = stats_options(given and tfdv.StatsOptions.from_json(given)).to_json()
        super().Do(
            input_dict | {"examples": [facts_of(examples)]},
            output_dict,
            exec_properties | {_OPTIONS: options},
        )
        point_to_dataset(uri_of(output_dict, "statistics"), dataset_of(examples.uri))


class VisionStatisticsGen(components.StatisticsGen):
    """Takes an ExampleGen's `examples` or `facts`, and reads only the facts either way."""

    EXECUTOR_SPEC = executor_spec.BeamExecutorSpec(Executor)
