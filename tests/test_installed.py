"""The package as users install it, away from the checkout: the demo, and Kubeflow's steps."""

import json
import os
import pkgutil
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import tensorflow as tf
import yaml
from google.protobuf import json_format
from kfp.pipeline_spec import pipeline_spec_pb2

from tests.support import ROOT, write
from tfx_vision import pipelines
from tfx_vision.samples.tasks import write_sample
from tfx_vision.schemas.tasks import TASK_NAMES


def call(*line, **options):
    done = subprocess.run(list(map(str, line)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Settings for a process that finds the wheel's copy of the package, and not the checkout."""
    work = tmp_path_factory.mktemp("installed")
    shutil.copytree(
        ROOT / "tfx_vision",
        work / "source/tfx_vision",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / name, work / "source")
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", work, work / "source")
    call(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--target",
        work / "site",
        *work.glob("*.whl"),
    )
    settings = {"cwd": work, "env": os.environ | {"PYTHONPATH": str(work / "site")}}
    assert call(
        sys.executable, "-c", "import tfx_vision; print(tfx_vision.__file__)", **settings
    ).stdout.startswith(str(work / "site"))
    return settings


def test_the_demo_runs_from_the_wheel_with_a_clean_summary_and_a_falling_loss(installed):
    done = call(installed["cwd"] / "site/bin/tfx-vision", "demo", **installed)
    first, last = map(float, done.stdout.split("loss ")[1].splitlines()[0].split(" -> "))
    assert last < 0.8 * first and "Validation passed, no anomalies" in done.stdout
    assert (
        len(done.stderr.splitlines()) < 14
        and "tensorflow" not in (done.stdout + done.stderr).lower()
    )
    assert (installed["cwd"] / "tfx-vision-demo/triplets/report.html").exists()


@pytest.mark.pipeline
@pytest.mark.parametrize("task", TASK_NAMES)
def test_the_spec_fits_kfps_schema_and_has_resources_and_beam_arguments(task, tmp_path):
    pipelines.compile_pipeline(
        task,
        "gs://bucket/in",
        "gs://bucket/out",
        beam_args=["--runner=DataflowRunner"],
        module_file=write(tmp_path / "mine.py", "def run_fn(a):\n    a.ran = True"),
        container_image="example.test/vision:1",
        output=tmp_path / "spec.yaml",
        gpus=2,
        cpus=4,
    )
    text = yaml.safe_load((tmp_path / "spec.yaml").read_text())
    spec = json_format.ParseDict(text, pipeline_spec_pb2.PipelineSpec())
    executors = json_format.ParseDict(
        text["deploymentSpec"], pipeline_spec_pb2.PipelineDeploymentConfig()
    ).executors
    source = next(name for name in spec.root.dag.tasks if name.endswith("ExampleGen"))
    converting, training = (
        executors[f"{source}_executor"].container,
        executors["VisionTrainer_executor"].container,
    )
    assert (spec.schema_version, spec.default_pipeline_root) == (
        "2.1.0",
        "gs://bucket/out/pipeline",
    )
    assert not spec.root.dag.tasks[source].caching_options.enable_cache
    assert (
        converting.resources.cpu_limit,
        converting.resources.accelerator.count,
        training.resources.accelerator.count,
    ) == (4, 0, 2)
    assert "--sdk_container_image=example.test/vision:1" in converting.args
    given = {
        k: v.runtime_value.constant.string_value
        for k, v in spec.root.dag.tasks["VisionTrainer"].inputs.parameters.items()
    }
    fn_args = SimpleNamespace(custom_config=json.loads(given["custom_config"]))
    pkgutil.resolve_name(given["run_fn"])(fn_args)
    assert fn_args.ran


def test_each_kubeflow_step_runs_from_its_own_container_command(installed, tmp_path):
    source = write_sample("boxes", tmp_path / "raw", count=12)
    spec = pipelines.compile_pipeline(
        "boxes", source, tmp_path / "out", container_image="unused", train_steps=2
    )
    saved, root = write(tmp_path / "spec.json", json.dumps(spec)), tmp_path / "out/pipeline/run"
    call(sys.executable, ROOT / "tests/containers.py", saved, root, **installed)
    model = tf.saved_model.load(str(root / "VisionTrainer/model/Format-Serving"))
    picture = next((tmp_path / "raw/images").iterdir()).read_bytes()
    assert model.signatures["serving_default"](image=tf.constant([picture]))["boxes"].shape == (
        1,
        96,
        4,
    )
