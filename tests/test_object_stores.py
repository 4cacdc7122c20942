"""Converting from and to buckets, on servers that the tests start on loopback."""

import io
import os
import socket
import sys

import boto3
import numpy as np
import pytest
from apache_beam.io.aws import s3io
from apache_beam.io.filesystems import FileSystems
from apache_beam.io.gcp import gcsio
from gcp_storage_emulator.server import create_server
from google.auth.credentials import AnonymousCredentials
from google.cloud import storage as gcs
from moto.server import ThreadedMotoServer

import tfx_vision
from tests.support import contents
from tfx_vision import buckets, storage
from tfx_vision.conversion import driver
from tfx_vision.errors import DataError, UsageError
from tfx_vision.media.video import read_video
from tfx_vision.samples.files import save_video
from tfx_vision.samples.tasks import write_sample

# Each TFX line has its own Beam, whose clients differ.
pytestmark = pytest.mark.pipeline


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(autouse=True)
def no_options_from_other_tests(monkeypatch):
    monkeypatch.setattr(FileSystems, "_pipeline_options", None)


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


def upload_photos(upload, folder, prefix, count):
    for name, data in contents(write_sample("classification", folder, count=count)).items():
        upload(prefix + name, data)
    return sum(path.is_file() for path in folder.rglob("*"))


def use_aws_variables(monkeypatch, endpoint, key="anonymous"):
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, key)
    for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"):
        monkeypatch.setenv(name, os.devnull)


def test_a_whole_s3_bucket_converts_with_no_arguments_and_a_few_clients(s3, tmp_path, monkeypatch):
    bucket, arguments, upload = s3
    count = upload_photos(upload, tmp_path / "in", "", 30)
    use_aws_variables(monkeypatch, arguments[0].partition("=")[2])
    clients, make = [], boto3.Session.client
    monkeypatch.setattr(boto3.Session, "client", lambda *a, **k: clients.append(1) or make(*a, **k))
    dataset = tfx_vision.convert("classification", bucket, tmp_path / "out", workers=1)
    assert contents(dataset) == contents(
        tfx_vision.convert("classification", tmp_path / "in", tmp_path / "local")
    )
    assert 0 < len(clients) <= 4 < count


@pytest.mark.parametrize(("key", "cause"), [("", "credentials"), ("anonymous", "not connect")])
@pytest.mark.parametrize("side", ["INPUT", "OUT"])
def test_an_unreachable_bucket_is_named_without_beams_long_retries(
    sample, tmp_path, monkeypatch, key, cause, side
):
    paths = ("s3://b", tmp_path) if side == "INPUT" else (sample("triplets")[0], "s3://b/out")
    use_aws_variables(monkeypatch, f"http://127.0.0.1:{free_port()}", key)
    monkeypatch.setattr("apache_beam.utils.retry.Clock.sleep", lambda *_: pytest.fail("retried"))
    with pytest.raises(DataError, match=rf"s3://b/.* cannot be reached \(.*{cause}.*\)\. Check"):
        tfx_vision.convert("triplets", *paths)


def test_another_scheme_or_a_missing_client_says_what_to_do(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="not a gs:// or s3:// path"):
        tfx_vision.convert("triplets", "ftp://127.0.0.1/videos", tmp_path)
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(UsageError, match=r"apache-beam\[aws\]"):
        tfx_vision.convert("triplets", "s3://b/videos", tmp_path)


@pytest.mark.parametrize("store", ["s3", "gs"])
def test_an_object_that_vanishes_after_the_listing_is_rejected(
    request, tmp_path, store, monkeypatch
):
    bucket, arguments, upload = request.getfixturevalue(store)
    count = upload_photos(upload, tmp_path / "in", "in/", 4)
    gone, make_plan = [], driver.make_plan

    def plan_and_delete(*given):
        plan = make_plan(*given)
        gone.append(plan.items[0].files[0].path)
        storage.delete(gone)
        return plan

    monkeypatch.setattr(driver, "make_plan", plan_and_delete)
    dataset = tfx_vision.convert(
        "classification",
        f"{bucket}/in",
        tmp_path / "out",
        beam_args=arguments,
        max_reject_fraction=1,
    )
    assert [reject.path for reject in dataset.rejects()] == gone
    assert sum(dataset.counts.values()) == count - 1


def test_a_connection_lost_in_a_video_is_not_taken_for_damage(s3, tmp_path, monkeypatch):
    bucket, arguments, _ = s3
    noise = np.random.default_rng(0).integers(0, 256, (200, 64, 64, 3), np.uint8)
    video = save_video(tmp_path / "a.mkv", noise).read_bytes()
    frames = []

    class Dropping(io.BytesIO):
        def read(self, size=-1):
            if frames:
                raise ConnectionResetError
            return super().read(min(size, 4096))

    buckets.configure(arguments)
    monkeypatch.setattr(s3io.S3IO, "open", lambda *_: Dropping(video))
    with pytest.raises(ConnectionResetError):
        for frame in read_video(f"{bucket}/a.mkv"):
            frames.append(frame.seconds)
    assert 0 < len(frames) < 200


@pytest.mark.parametrize("store", ["s3", "gs"])
def test_deleting_takes_brackets_in_a_name_literally(request, store):
    bucket, arguments, upload = request.getfixturevalue(store)
    buckets.configure(arguments)
    for name in ("in/out[1]/a", "in/out1/a"):
        upload(name, b"data")
    storage.delete_folder(f"{bucket}/in/out[1]")
    assert [file.path for file in storage.list_files(f"{bucket}/in")] == [f"{bucket}/in/out1/a"]


@pytest.mark.parametrize("store", ["s3", "gs"])
def test_a_video_streams_without_being_read_whole(request, tmp_path, store, monkeypatch):
    bucket, arguments, upload = request.getfixturevalue(store)
    noise = np.random.default_rng(0).integers(0, 256, (3, 64, 64, 3), np.uint8)
    video = save_video(tmp_path / "a.mp4", noise).read_bytes()
    padding = 64 << 20
    upload("a.mp4", video + padding.to_bytes(4, "big") + b"free" + bytes(padding - 8))
    buckets.configure(arguments)
    received, read = [], socket.SocketIO.readinto
    monkeypatch.setattr(
        socket.SocketIO, "readinto", lambda *a: received.append(read(*a)) or received[-1]
    )
    assert len(list(read_video(f"{bucket}/a.mp4"))) == 3
    assert len(video) < sum(received) < padding * 0.6
