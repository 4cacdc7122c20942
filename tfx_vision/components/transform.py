"""The stock Transform, reading no records and materialising nothing."""

import json
import uuid
from typing import Any

from tfx import components
from tfx.components.transform import executor, executor_utils
from tfx.dsl.components.base import executor_spec

from tfx_vision import storage
from tfx_vision.components.executors import (
    Artifacts,
    NamedRunner,
    OffTheGpu,
    Properties,
    dataset_of,
    facts_of,
    require_train,
)
from tfx_vision.console import say
from tfx_vision.schemas.manifest import SCHEMA
from tfx_vision.schemas.tfdv import build_schema, schema_text

_OUR_FUNCTION = "tfx_vision.models.preprocessing.preprocessing_fn"


class Executor(OffTheGpu, NamedRunner, executor.Executor):
    def work(self, inputs: Artifacts, outputs: Artifacts, properties: Properties) -> None:
        say("Building the serving graph")
        if properties.get("preprocessing_fn") == _OUR_FUNCTION:
            datasets = [dataset_of(examples.uri) for examples in inputs["examples"]]
            if not properties.get("splits_config"):
                require_train(datasets)
            splits = executor_utils.ResolveSplitsConfig(
                properties.get("splits_config"), inputs["examples"]
            )
            config = (json.loads(properties.get("custom_config") or "null") or {}) | {
                "datasets": [dataset.path for dataset in datasets],
                "analyze": list(splits.analyze),
                # Tells this dataset from an earlier one at its path, whose reader is cached.
                "run": uuid.uuid4().hex,
            }
            properties = properties | {"custom_config": json.dumps(config)}
            # A schema inferred from the facts lacks the pictures that the serving graph takes.
            schema = type(inputs["schema"][0])()
            schema.uri = storage.join(self._get_tmp_dir(), "schema")
            storage.write_bytes(
                storage.join(schema.uri, SCHEMA),
                schema_text(build_schema(datasets[0].task, datasets[0].options)),
            )
            inputs = inputs | {"schema": [schema]}
            if not (outputs.get("transformed_examples") or outputs.get("post_transform_stats")):
                inputs["examples"] = [facts_of(examples) for examples in inputs["examples"]]
        # tfx-bsl otherwise batches a thousand records, however large.
        self._beam_pipeline_args = [*self._beam_pipeline_args, "--tfxio_use_byte_size_batching"]
        executor.Executor.Do(self, inputs, outputs, properties)


class VisionTransform(components.Transform):
    """Measures the training split, and emits the graph from encoded images to model input.

    `custom_config` takes size, crop, normalize and input_options. With your own `module_file` or
    `preprocessing_fn` it is the stock component, with materialising and statistics off.
    """

    EXECUTOR_SPEC = executor_spec.BeamExecutorSpec(Executor)

    def __init__(
        self,
        examples: Any,
        schema: Any,
        module_file: Any = None,
        preprocessing_fn: Any = None,
        **stock: Any,
    ) -> None:
        defaults = {
            "materialize": False,
            "disable_statistics": True,
            "disable_analyzer_cache": "analyzer_cache" not in stock,
        }
        function = preprocessing_fn or (None if module_file else _OUR_FUNCTION)
        super().__init__(
            examples=examples,
            schema=schema,
            module_file=module_file,
            preprocessing_fn=function,
            **defaults | stock,
        )
