from types import SimpleNamespace

import pytest

from tfx_vision.conversion.parallelism import lend_threads, usual_workers
from tfx_vision.layouts.base import Item
from tfx_vision.machine import WORKERS_VARIABLE
from tfx_vision.storage import File


@pytest.mark.parametrize(
    ("sizes", "workers", "threads"),
    [
        ([5], 4, [4]),
        ([5] * 8, 2, [1] * 8),
        ([4] + [5] * 8, 2, [2] + [1] * 8),
        ([1, 1, 90, 1], 2, [1, 1, 2, 1]),
        ([5] * 3, 1, [1] * 3),
    ],
)
def test_only_jobs_beside_idle_cores_get_threads(sizes, workers, threads):
    jobs = [SimpleNamespace(size=size) for size in sizes]
    lend_threads(jobs, workers)
    assert [job.threads for job in jobs] == threads


@pytest.mark.parametrize(
    ("path", "size", "given", "workers"),
    [
        ("gs://b/a", 9000, "", 8),
        ("gs://b/a", 9000, "1", 1),
        ("gs://b/a", 10**8, "", 2),
        ("/a", 9000, "", 2),
    ],
)
def test_small_objects_in_a_bucket_get_more_lanes_than_cores(
    monkeypatch, path, size, given, workers
):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setenv(WORKERS_VARIABLE, given)
    assert usual_workers([Item("a", "a", (File(path, size, 0),))]) == workers
