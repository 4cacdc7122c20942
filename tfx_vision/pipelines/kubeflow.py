"""The pipeline as a spec for Kubeflow Pipelines and Vertex AI, written without the network."""

from collections.abc import Sequence
from typing import Any

import yaml

from tfx_vision import storage
from tfx_vision.components import VisionExampleGen, VisionTrainer
from tfx_vision.conversion.beam_args import with_package
from tfx_vision.errors import UsageError
from tfx_vision.pipelines.assembly import Path, create_pipeline
from tfx_vision.schemas.options import parse_options, split_options
from tfx_vision.schemas.training import ClusterOptions

_RESERVED_SCHEMES = ("s3://", "minio://")


def _resources(cluster: ClusterOptions, gpus: int) -> Any:
    from kfp.pipeline_spec import pipeline_spec_pb2

    kind = pipeline_spec_pb2.PipelineDeploymentConfig.PipelineContainerSpec.ResourceSpec
    resources = kind(cpu_limit=cluster.cpus, memory_limit=cluster.memory)
    if gpus:
        resources.accelerator.type, resources.accelerator.count = cluster.gpu_type, gpus
    # Newer specs hold the same again as text, and KFP's own compiler writes both.
    if hasattr(resources, "resource_cpu_limit"):
        resources.resource_cpu_limit = f"{cluster.cpus:g}"
        resources.resource_memory_limit = f"{cluster.memory:g}G"
        if gpus:
            resources.accelerator.resource_type = cluster.gpu_type
            resources.accelerator.resource_count = str(gpus)
    return resources


def compile_pipeline(
    task: str, input: Path, out: Path, *, beam_args: Sequence[str] = (), **options: Any
) -> dict[str, Any]:
    """Returns the pipeline spec, and writes it to `output` if that is given."""
    from tfx.orchestration.kubeflow.v2 import kubeflow_v2_dag_runner as kubeflow

    given, options = split_options(ClusterOptions, options)
    cluster = parse_options(ClusterOptions, given)
    if not cluster.container_image:
        raise UsageError(
            "Give --container-image: the image that you built from the project's Dockerfile."
        )
    out = storage.absolute(out)
    if out.startswith(_RESERVED_SCHEMES):
        raise UsageError(
            f"TFX cannot keep artifacts in {out}. Give a gs:// path, "
            "or a volume that every step mounts."
        )
    beam_args = with_package(beam_args, cluster.container_image)
    pipeline = create_pipeline(task, input, out, beam_args=beam_args, embed_module=True, **options)

    for component in pipeline.components:
        if isinstance(component, VisionExampleGen | VisionTrainer):
            gpus = cluster.gpus if isinstance(component, VisionTrainer) else 0
            component.with_platform_config(_resources(cluster, gpus))

    # Open-source Kubeflow accepts only version 2.1 of the spec.
    config = kubeflow.KubeflowV2DagRunnerConfig(
        default_image=cluster.container_image, use_pipeline_spec_2_1=True
    )
    spec = kubeflow.KubeflowV2DagRunner(config).run(pipeline, write_out=False)["pipelineSpec"]
    # TFX leaves the root out, and Kubeflow's default is a minio:// path that TFX cannot read.
    spec["defaultPipelineRoot"] = pipeline.pipeline_info.pipeline_root
    for name, step in spec["root"]["dag"]["tasks"].items():
        if name.endswith("ExampleGen"):
            step["cachingOptions"] = {"enableCache": False}
    if cluster.output:
        storage.write_bytes(storage.absolute(cluster.output), yaml.safe_dump(spec).encode())
    return spec
