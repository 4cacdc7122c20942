"""Converts in forked children and kills them at random moments. Run by test_resuming.py."""

import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import tfx_vision.conversion.beam_lanes  # noqa: F401
from tests.support import contents
from tfx_vision import convert, open_dataset
from tfx_vision.conversion.shards import checksum_of

NEW = {"height": 96, "width": 128}


def in_child(out, lifetime=None, stop=signal.SIGKILL, **options):
    """Whether it was stopped. Forking saves the seconds that Beam takes to import."""
    if not (child := os.fork()):
        try:
            convert("triplets", sys.argv[1], out, **options)
        finally:
            os._exit(sys.exc_info()[0] is not None)
    if lifetime is not None:
        time.sleep(lifetime)
        os.kill(child, stop)
    return os.waitpid(child, 0)[1] != 0


def main():
    # A shell starts background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    work, rng = Path(sys.argv[2]), random.Random(0)
    assert not in_child(work / "old")
    started = time.monotonic()
    assert not in_child(work / "new", **NEW)
    duration = time.monotonic() - started
    versions = [(work / name / "manifest.json").read_bytes() for name in ("old", "new")]
    kills = 0
    for _ in range(80):
        if kills == 20:
            break
        out = work / "out"
        shutil.rmtree(out, ignore_errors=True)
        if had_one := kills % 2:
            shutil.copytree(work / "old", out)
        stop = signal.SIGINT if kills % 5 == 4 else signal.SIGKILL
        kills += in_child(out, rng.uniform(0.05, 1.05) * duration, stop, **NEW)
        if had_one or (out / "manifest.json").exists():
            assert (out / "manifest.json").read_bytes() in versions
            for name, split in open_dataset(out).manifest.splits.items():
                assert all(
                    checksum_of(str(out / s.records_path(name))) == s.checksum for s in split.shards
                )
        assert not in_child(out, **NEW)
        assert contents(out) == contents(work / "new")
    print(kills)


if __name__ == "__main__":
    main()
