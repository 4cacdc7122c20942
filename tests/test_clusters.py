"""Dask for real, and Dataflow's job graph offline."""

import os
import signal
import threading
import time

import psutil
import pytest
from apache_beam.runners.dataflow.dataflow_runner import DataflowRunner
from distributed import Client, LocalCluster

import tfx_vision
from scripts.environment import LINES
from tests.support import ROOT, contents
from tfx_vision import storage
from tfx_vision.conversion import beam_args
from tfx_vision.conversion.driver import GraphOnly

DATAFLOW = [
    "--runner=DataflowRunner",
    "--dry_run=True",
    "--no_auth",
    "--project=test",
    "--region=us-central1",
    "--temp_location=gs://test/temp",
]


def test_dask_gives_the_same_bytes_even_when_a_worker_is_killed(sample, tmp_path):
    source, _ = sample("triplets")
    options = {"height": 720, "width": 1080, "quality": 20}
    expected = contents(tfx_vision.convert("triplets", source, tmp_path / "local", **options))
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(**settings, local_directory=str(tmp_path)) as cluster,
        Client(cluster) as client,
    ):
        victim, killed = min(client.run(os.getpid).values()), []

        def kill_while_it_writes():
            deadline = time.monotonic() + 120
            while not killed and time.monotonic() < deadline:
                if any("/parts/" in file.path for file in psutil.Process(victim).open_files()):
                    os.kill(victim, signal.SIGKILL)
                    killed.append(victim)
                time.sleep(0.02)

        threading.Thread(target=kill_while_it_writes, daemon=True).start()
        arguments = [
            "--runner=apache_beam.runners.dask.dask_runner.DaskRunner",
            f"--dask_client_address={cluster.scheduler_address}",
        ]
        dataset = tfx_vision.convert(
            "triplets", source, tmp_path / "dask", beam_args=arguments, **options
        )
    assert killed and contents(dataset) == expected


@pytest.mark.pipeline
@pytest.mark.parametrize("shipping", [[], ["--sdk_container_image=example.test/vision:1"]])
def test_dataflows_graph_spreads_the_work_and_ships_our_package(
    sample, tmp_path, monkeypatch, shipping
):
    jobs, run = [], DataflowRunner.run_pipeline
    monkeypatch.setattr(
        DataflowRunner, "run_pipeline", lambda *a, **k: jobs.append(run(*a, **k)) or jobs[-1]
    )
    opened, open_read = [], storage.open_read
    monkeypatch.setattr(
        storage, "open_read", lambda path, **how: opened.append(path) or open_read(path, **how)
    )
    source, _ = sample("triplets")
    opened.clear()
    with pytest.raises(GraphOnly):
        tfx_vision.convert("triplets", source, tmp_path / "out", beam_args=DATAFLOW + shipping)
    assert not (tmp_path / "out" / "manifest.json").exists()
    assert len({path for path in opened if path.endswith(".mp4")}) <= 1

    parts = jobs[0].job.proto_pipeline.components
    makers = {
        out: t
        for t in parts.transforms.values()
        if not t.subtransforms
        for out in t.outputs.values()
    }
    step, upstream = (
        next(t for t in parts.transforms.values() if t.unique_name == "Converting/Work"),
        [],
    )
    while step.inputs:
        step = makers[next(iter(step.inputs.values()))]
        upstream.append(step.spec.urn)
    assert "beam:transform:group_by_key:v1" in upstream
    (environment,) = parts.environments.values()
    if shipping:
        assert b"example.test/vision:1" in environment.payload
    else:
        assert any(
            b"workflow.tar.gz" in artifact.role_payload for artifact in environment.dependencies
        )


def test_dataflow_is_told_how_to_get_our_package(monkeypatch, tmp_path):
    dataflow = ["--runner", "DataflowRunner"]
    assert beam_args.with_package(dataflow)[-1] == f"--setup_file={ROOT / 'setup.py'}"
    monkeypatch.setattr(beam_args, "__file__", str(tmp_path / "tfx_vision/conversion/beam_args.py"))
    with pytest.raises(tfx_vision.UsageError, match="--sdk_container_image"):
        beam_args.with_package(dataflow)
    with pytest.raises(tfx_vision.UsageError, match="gs://"):
        beam_args.require_reachable(dataflow, [str(tmp_path)])


def test_the_dockerfile_has_the_lock_files_python_and_beam():
    version = (ROOT / "requirements/tfx-1.21.txt").read_text().split("apache-beam==")[1].split()[0]
    python, dockerfile = LINES["1.21"].python, (ROOT / "Dockerfile").read_text()
    assert f"FROM python:{python}-" in dockerfile
    assert f"beam_python{python}_sdk:{version} " in dockerfile
