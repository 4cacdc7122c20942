"""ExampleGen, statistics, validation, report, Transform and Trainer, wired together."""

import importlib.util
import os
from collections.abc import Sequence
from typing import Any

from tfx_vision import components, storage
from tfx_vision.components.example_gen import example_gen_class
from tfx_vision.components.trainer import EMBEDDED_RUN_FN
from tfx_vision.inputs.normalization import require_scaling_name
from tfx_vision.inputs.reader import require_usable_shape
from tfx_vision.schemas.training import parse_training

# After our components, which explain a missing TFX.
# isort: split
from tfx.orchestration import metadata, pipeline
from tfx.proto import trainer_pb2

Path = str | os.PathLike[str]


def pipeline_root(out: str) -> str:
    return storage.join(out, "pipeline")


def metadata_config(out: str) -> Any:
    return metadata.sqlite_metadata_connection_config(
        storage.join(pipeline_root(out), "metadata.sqlite")
    )


def _user_code(module_file: str | None, embed: bool, config: dict[str, Any]) -> dict[str, Any]:
    path = module_file and storage.absolute(module_file)
    if path and embed:
        source = importlib.util.decode_source(storage.read_bytes(path))
        return {"run_fn": EMBEDDED_RUN_FN, "custom_config": config | {"module_source": source}}
    return {"module_file": path, "custom_config": config}


def create_pipeline(
    task: str,
    input: Path,
    out: Path,
    *,
    beam_args: Sequence[str] = (),
    embed_module: bool = False,
    **options: Any,
) -> Any:
    """A TFX pipeline for any runner.

    `options` are those of `tfx-vision run`, and an ExampleGen's. `embed_module` puts the module
    file's text into the pipeline, where TFX would upload a wheel of its folder.
    """
    out = storage.absolute(out)
    training, options = parse_training(options, out)
    require_usable_shape(task, size=training.size, crop=training.crop)
    if training.normalize:
        require_scaling_name(training.normalize)

    source = example_gen_class(task)(input, work_dir=storage.join(out, "dataset"), **options)
    examples, facts, schema = (source.outputs[key] for key in ("examples", "facts", "schema"))
    statistics = components.VisionStatisticsGen(facts)
    validator = components.VisionExampleValidator(
        statistics.outputs["statistics"],
        schema,
        schema_file=training.schema,
        baseline=training.baseline,
        strict=training.strict,
        stop=False,
    )
    report = components.VisionReport(
        examples, statistics.outputs["statistics"], validator.outputs["anomalies"]
    )
    gate = components.VisionGate(validator.outputs["anomalies"])
    gate.add_upstream_node(report)
    transform = components.VisionTransform(facts, schema, custom_config=training.custom_config())
    transform.add_upstream_node(gate)
    trainer = components.VisionTrainer(
        examples,
        transform_graph=transform.outputs["transform_graph"],
        schema=schema,
        **_user_code(training.module_file, embed_module, training.trainer_config()),
        train_args=trainer_pb2.TrainArgs(num_steps=training.train_steps),
    )
    return pipeline.Pipeline(
        pipeline_name=f"tfx-vision-{task}",
        pipeline_root=pipeline_root(out),
        components=[source, statistics, validator, report, gate, transform, trainer],
        metadata_connection_config=None if storage.is_remote(out) else metadata_config(out),
        beam_pipeline_args=list(beam_args),
        enable_cache=True,
    )
