import gc
import ipaddress
import os
import socket

import pytest
from hypothesis import HealthCheck, settings

# Cloud clients look for a metadata server by default. Child processes inherit these too.
os.environ |= {
    "NO_GCE_CHECK": "true",
    "GCE_METADATA_HOST": "127.0.0.1:9",
    "GCE_METADATA_IP": "127.0.0.1:9",
    "GCE_METADATA_ROOT": "127.0.0.1:9",
    "AWS_EC2_METADATA_DISABLED": "true",
    "TF_CPP_MIN_LOG_LEVEL": "2",
    "CUDA_VISIBLE_DEVICES": "-1",
    # The tests fill every core already, and idle threads spin.
    "TF_NUM_INTRAOP_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
# Each full collection walks all of TensorFlow, Beam and TFX.
gc.set_threshold(50_000, 20, 100)

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def only_loopback():
    """Fails any test that would reach beyond this machine, before it sends anything."""
    look_up = socket.getaddrinfo

    def guarded(host, *args, **keywords):
        if host not in (None, "", "localhost", socket.gethostname()):
            assert host[0] in "0123456789:" and ipaddress.ip_address(host).is_loopback, host
        return look_up(host, *args, **keywords)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", guarded)
        yield


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """`sample(task)` is the task's generated INPUT and its dataset, made once."""
    import tfx_vision
    from tfx_vision.samples.tasks import write_sample

    made = {}

    def get(task):
        if task not in made:
            folder = tmp_path_factory.mktemp(task)
            source = write_sample(task, folder / "raw")
            made[task] = source, tfx_vision.convert(task, source, folder / "dataset")
        return made[task]

    return get


@pytest.fixture
def convert(tmp_path):
    """Converts into a new folder, allowing any number of rejects."""
    import tfx_vision

    def run(task, source, **options):
        out = tmp_path / f"out{len(list(tmp_path.glob('out*')))}"
        return tfx_vision.convert(task, source, out, **{"max_reject_fraction": 1, **options})

    return run


@pytest.fixture
def raw(tmp_path):
    (tmp_path / "raw").mkdir()
    return tmp_path / "raw"
