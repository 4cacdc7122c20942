"""Converting from and to buckets, on servers that the tests start on loopback."""

import socket

import boto3
import numpy as np
import pytest
from apache_beam.io.filesystems import FileSystems
from apache_beam.io.gcp import gcsio
from gcp_storage_emulator.server import create_server
from google.auth.credentials import AnonymousCredentials
from google.cloud import storage as gcs
from moto.server import ThreadedMotoServer

import tfx_vision
from tests.support import contents
from tfx_vision import storage
from tfx_vision.conversion.runner import configure_file_systems
from tfx_vision.media.video import read_video
from tfx_vision.samples.files import save_video
from tfx_vision.samples.tasks import write_sample


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def s3():
    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{port}"
    keys = {"aws_access_key_id": "anonymous", "aws_secret_access_key": "anonymous"}
    client = boto3.client("s3", "us-east-1", endpoint_url=endpoint, **keys)
    client.create_bucket(Bucket=f"b{port}")
    arguments = [
        f"--s3_endpoint_url={endpoint}",
        "--s3_region_name=us-east-1",
        "--s3_access_key_id=anonymous",
        "--s3_secret_access_key=anonymous",
    ]
    yield (
        f"s3://b{port}",
        arguments,
        lambda name, data: client.put_object(Bucket=f"b{port}", Key=name, Body=data),
    )
    FileSystems.set_options(None)
    server.stop()


@pytest.fixture
def gs(monkeypatch):
    server = create_server(
        "127.0.0.1", port := free_port(), in_memory=True, default_bucket="bucket"
    )
    server.start()
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{port}")

    def client(*_, **__):
        return gcs.Client(
            "test",
            AnonymousCredentials(),
            client_options={"api_endpoint": f"http://127.0.0.1:{port}"},
        )

    monkeypatch.setattr(gcsio, "create_storage_client", client)
    yield (
        "gs://bucket",
        [],
        lambda name, data: client().bucket("bucket").blob(name).upload_from_string(data),
    )
    server.stop()


@pytest.mark.parametrize("store", ["s3", "gs"])
@pytest.mark.parametrize("task", ["triplets", "boxes"])
def test_a_bucket_gives_the_same_dataset_as_a_disk(request, tmp_path, store, task):
    bucket, arguments, upload = request.getfixturevalue(store)
    source = write_sample(task, tmp_path / "in [1]", count=4)
    for name, data in contents(tmp_path / "in [1]").items():
        upload(f"in [1]/{name}", data)
    remote = f"{bucket}/{source.relative_to(tmp_path)}"
    for quality in (50, 95):
        tfx_vision.convert(
            task, remote, f"{bucket}/out", beam_args=arguments, quality=quality, max_side=48
        )
    written = {
        file.path.removeprefix(f"{bucket}/out/"): file.path
        for file in storage.list_files(f"{bucket}/out")
    }
    visible = {name: storage.read_bytes(path) for name, path in written.items() if name[0] != "."}
    visible["rejects.jsonl"] = visible["rejects.jsonl"].strip()
    assert visible == contents(tfx_vision.convert(task, source, tmp_path / "local", max_side=48))


@pytest.mark.parametrize("store", ["s3", "gs"])
def test_a_video_streams_without_being_read_whole(request, tmp_path, store, monkeypatch):
    bucket, arguments, upload = request.getfixturevalue(store)
    noise = np.random.default_rng(0).integers(0, 256, (3, 64, 64, 3), np.uint8)
    video = save_video(tmp_path / "a.mp4", noise).read_bytes()
    padding = 64 << 20
    upload("a.mp4", video + padding.to_bytes(4, "big") + b"free" + bytes(padding - 8))
    configure_file_systems(arguments)
    received, read = [], socket.SocketIO.readinto
    monkeypatch.setattr(
        socket.SocketIO, "readinto", lambda *a: received.append(read(*a)) or received[-1]
    )
    assert len(list(read_video(f"{bucket}/a.mp4"))) == 3
    assert len(video) < sum(received) < padding * 0.6
