"""The stock StatisticsGen, reading facts in place of pixels."""

import json

import tensorflow_data_validation as tfdv
from tfx import components
from tfx.components.statistics_gen import executor
from tfx.dsl.components.base import executor_spec
from tfx.types import artifact_utils

from tfx_vision import storage
from tfx_vision.components.executors import (
    Artifacts,
    NamedRunner,
    Properties,
    dataset_of,
    facts_of,
    point_to_dataset,
)
from tfx_vision.console import say
from tfx_vision.conversion.beam_args import is_local
from tfx_vision.validation.facts import Facts
from tfx_vision.validation.statistics import compute_statistics, stats_options

_OPTIONS = "stats_options_json"


class Executor(NamedRunner, executor.Executor):
    def Do(
        self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: Properties
    ) -> None:
        say("Computing statistics")
        examples = artifact_utils.get_single_instance(input_dict["examples"])
        output = artifact_utils.get_single_instance(output_dict["statistics"])
        dataset, given = dataset_of(examples.uri), exec_properties.get(_OPTIONS)
        if given or input_dict.get("schema") or not is_local(self._beam_pipeline_args):
            options = stats_options(given and tfdv.StatsOptions.from_json(given)).to_json()
            super().Do(
                input_dict | {"examples": [facts_of(examples)]},
                output_dict,
                exec_properties | {_OPTIONS: options},
            )
        else:
            # On one machine, building TFDV's Beam graph takes longer than the statistics do.
            excluded = json.loads(exec_properties.get("exclude_splits") or "[]")
            splits = [split for split in dataset.counts if split not in excluded]
            output.split_names, output.span = (
                artifact_utils.encode_split_names(splits),
                examples.span,
            )
            for split in splits:
                path = storage.join(output.uri, f"Split-{split}", executor.DEFAULT_FILE_NAME)
                storage.write_bytes(
                    path, compute_statistics(Facts(dataset, split)).SerializeToString()
                )
        point_to_dataset(output.uri, dataset)


class VisionStatisticsGen(components.StatisticsGen):
    """Takes an ExampleGen's `examples` or `facts`, and reads only the facts either way."""

    EXECUTOR_SPEC = executor_spec.BeamExecutorSpec(Executor)
