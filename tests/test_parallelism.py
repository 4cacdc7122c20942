from types import SimpleNamespace

import pytest

from tfx_vision.conversion.parallelism import lend_threads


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
