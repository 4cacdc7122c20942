import errno
import shutil
import signal
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

import tfx_vision
from tests.support import contents, numbered, python, records, write
from tfx_vision.conversion import shards, worker
from tfx_vision.conversion.workspace import Workspace
from tfx_vision.samples.files import save_video
from tfx_vision.samples.tasks import write_sample


@pytest.fixture
def videos(sample, raw):
    return Path(shutil.copytree(sample("triplets")[0], raw, dirs_exist_ok=True))


@pytest.fixture
def converted(monkeypatch):
    """The ids of the items that workers convert."""
    seen, records_of = [], worker.records_of
    monkeypatch.setattr(
        worker,
        "records_of",
        lambda converter, item, log: seen.append(item.id) or records_of(converter, item, log),
    )
    return seen


def test_twenty_kills_lose_and_duplicate_nothing(tmp_path):
    source = write_sample("triplets", tmp_path / "raw", count=12, frames=18)
    assert python("from tests.killer import main; main()", source, tmp_path).split() == ["20"]


def test_a_rerun_converts_only_about_what_changed(videos, tmp_path, converted):
    out = tmp_path / "out"
    tfx_vision.convert("triplets", videos, out)
    converted.clear()
    tfx_vision.convert("triplets", videos, out, max_reject_fraction=0.5, workers=1)
    assert converted == []
    save_video(videos / "new.mp4", numbered(6))
    (videos / "scene0003.mp4").unlink()
    tfx_vision.convert("triplets", videos, out)
    assert "new.mp4" in converted and len(converted) <= 10
    assert contents(out) == contents(tfx_vision.convert("triplets", videos, tmp_path / "fresh"))


def test_a_rerun_with_nothing_to_do_spares_loading_beam(videos, tmp_path):
    script = (
        "import sys, tfx_vision; tfx_vision.convert('triplets', *sys.argv[1:]);"
        "print('apache_beam' in sys.modules)"
    )
    assert [python(script, videos, tmp_path / "out") for _ in range(2)] == ["True\n", "False\n"]


def test_children_that_get_no_work_are_ended(sample, tmp_path, monkeypatch):
    source, started, start = sample("classification")[0], [], subprocess.Popen
    tfx_vision.convert("classification", source, tmp_path / "out")

    def recorded(*arguments, **keywords):
        started.append(start(*arguments, **keywords))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", recorded)
    monkeypatch.setattr("tfx_vision.conversion.parallelism._FILES_WORTH_PROCESSES", 1)
    tfx_vision.convert("classification", source, tmp_path / "out", workers=3)
    assert [child.returncode for child in started] == [-signal.SIGKILL] * 2


def test_finished_shards_survive_too_many_rejects(videos, tmp_path, converted):
    write(videos / "bad.mp4", b"")
    with pytest.raises(tfx_vision.DataError):
        tfx_vision.convert("triplets", videos, tmp_path / "out")
    converted.clear()
    assert (
        len(
            tfx_vision.convert(
                "triplets", videos, tmp_path / "out", max_reject_fraction=0.1
            ).rejects()
        )
        == 1
    )
    assert converted == []


def test_converting_again_restores_a_damaged_shard(videos, tmp_path):
    before = contents(tfx_vision.convert("triplets", videos, tmp_path / "out"))
    shard = next((tmp_path / "out" / "Split-train").iterdir())
    shard.write_bytes(shard.read_bytes()[::-1])
    assert contents(tfx_vision.convert("triplets", videos, tmp_path / "out")) == before


def test_a_full_disk_keeps_the_earlier_dataset_and_the_finished_shards(
    videos, tmp_path, monkeypatch, converted
):
    out = tmp_path / "out"
    earlier = contents(tfx_vision.convert("triplets", videos, out))
    room, frame = iter(range(400)), shards.frame_record

    def fill_up(data):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return frame(data)

    with monkeypatch.context() as patch, pytest.raises(tfx_vision.DataError, match="is full"):
        patch.setattr(shards, "frame_record", fill_up)
        tfx_vision.convert("triplets", videos, out, quality=50)
    assert contents(out) == earlier
    converted.clear()
    resumed = tfx_vision.convert("triplets", videos, out, quality=50)
    assert 0 < len(converted) < 20
    assert contents(resumed) == contents(
        tfx_vision.convert("triplets", videos, tmp_path / "fresh", quality=50)
    )


def test_output_that_cannot_fit_is_refused_before_it_starts(
    videos, tmp_path, monkeypatch, converted
):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(1_000_000))
    with pytest.raises(tfx_vision.DataError, match=r"needs about [34]\.\d+MB.*1\.00MB free"):
        tfx_vision.convert("triplets", videos, tmp_path / "out")
    assert converted == []


def test_a_second_writer_is_turned_away(videos, tmp_path):
    with (
        Workspace(str(tmp_path / "out")).held(),
        pytest.raises(tfx_vision.DataError, match="Another process"),
    ):
        tfx_vision.convert("triplets", videos, tmp_path / "out")


def test_duplicated_and_retried_jobs_write_nothing_twice(videos, tmp_path, sample, monkeypatch):
    def thrice(workspace, payload, meter):
        known = set(Path(workspace.path("receipts")).glob("*"))
        worker.run_job(workspace, payload, meter)
        for receipt in set(Path(workspace.path("receipts")).glob("*")) - known:
            receipt.unlink()
        worker.run_job(workspace, payload, meter)
        worker.run_job(workspace, payload, meter)

    monkeypatch.setattr("tfx_vision.conversion.driver.run_job", thrice)
    assert contents(
        tfx_vision.convert("triplets", videos, tmp_path / "out", workers=1)
    ) == contents(sample("triplets")[1])


def test_shards_are_bounded_in_size(raw, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "MAX_SHARD_BYTES", 20_000)
    dataset = tfx_vision.convert(
        "triplets", save_video(raw / "a.mp4", numbered(30)), tmp_path / "out"
    )
    sizes = [shard.size for shard in dataset.split("train").shards]
    assert len(sizes) > 2 and max(sizes) <= 20_000 and len(records(dataset)) == 10


def test_nothing_of_the_users_is_deleted_and_our_output_is_not_read(videos):
    out = videos / "out"
    theirs = [
        write(out / name, "mine")
        for name in ("notes.txt", "index/mine.index", "facts/mine.tfrecord")
    ]
    save_video(out / "also-mine.mp4", numbered(3))
    first = tfx_vision.convert("triplets", videos, out)
    edited = write(out / "schema.pbtxt", "# my edits")
    second = tfx_vision.convert("triplets", videos, out, quality=50)
    assert first.counts == second.counts and sum(first.counts.values()) == 24 * 12 + 1
    assert [path.read_text() for path in theirs] == ["mine"] * 3
    assert edited.with_name("schema.edited.pbtxt").read_text() == "# my edits"
    assert len(list(out.glob("Split-*/*"))) == sum(
        len(split.shards) for split in second.manifest.splits.values()
    )


@pytest.mark.parametrize("name", ["manifest.json", "schema.pbtxt", "Split-train/data.gz"])
def test_a_users_file_where_ours_would_go_is_never_overwritten(videos, tmp_path, name):
    theirs = write(tmp_path / "out" / name, "{}")
    for _ in range(2):
        with pytest.raises(tfx_vision.UsageError, match="another OUT"):
            tfx_vision.convert("triplets", videos, tmp_path / "out")
    assert theirs.read_text() == "{}"


@pytest.mark.parametrize(("task", "counted"), [("segmentation", "FILES"), ("flow", "FRAMES")])
def test_lanes_in_child_processes_give_the_same_bytes(
    sample, tmp_path, monkeypatch, converted, task, counted
):
    source, dataset = sample(task)
    converted.clear()
    monkeypatch.setattr(f"tfx_vision.conversion.parallelism._{counted}_WORTH_PROCESSES", 1)
    # The first lane would stay in this process, and finish before the other has started.
    monkeypatch.setattr("tfx_vision.conversion.runner._LANES_BESIDE_CHILDREN", 0)
    assert contents(tfx_vision.convert(task, source, tmp_path / "out", workers=2)) == contents(
        dataset
    )
    assert converted == []


@pytest.mark.parametrize("workers", [1, 2], ids=["alone", "beside a child"])
def test_ctrl_c_in_a_single_lane_stays_an_interrupt(sample, tmp_path, monkeypatch, workers):
    def interrupt(*_):
        raise KeyboardInterrupt

    source = sample("triplets")[0]
    monkeypatch.setattr(worker, "records_of", interrupt)
    monkeypatch.setattr("tfx_vision.conversion.parallelism._FILES_WORTH_PROCESSES", 1)
    # The child might otherwise take every job before this lane starts.
    monkeypatch.setattr("tfx_vision.conversion.lanes.LaneWork._claim", lambda *_: True)
    with pytest.raises(KeyboardInterrupt):
        tfx_vision.convert("triplets", source, tmp_path / "out", workers=workers)
    assert not (tmp_path / "out" / "manifest.json").exists()
