"""Datasets that an earlier release wrote, from generated scenes. Never write them again."""

import tarfile

import numpy as np
import pytest

import tfx_vision
from tests.support import ROOT, batches, pixels, records
from tfx_vision.schemas.tasks import TASK_NAMES

FIRST_PICTURE = {"triplets": ("frame0", "frames/frame0"), "flow": ("video", "video")}


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(ROOT / "tests" / "format-1.tar.xz") as archive:
        archive.extractall(folder)
    return folder


@pytest.mark.parametrize("task", TASK_NAMES)
def test_format_1_passes_validation(format_1, task):
    # Imported here, since the base install runs this file's other test.
    from tfx_vision.validation.validate import validate

    assert validate(tfx_vision.open_dataset(format_1 / task)).verdict.passed


@pytest.mark.parametrize("task", TASK_NAMES)
def test_format_1_opens_whole(format_1, task):
    dataset = tfx_vision.open_dataset(format_1 / task)
    stored = records(dataset)
    read = batches(dataset, normalize=False)
    assert len(read) == dataset.split("train").examples > 0
    if task in ("thumbnails", "tracking"):
        names = {record["track/name" if task == "tracking" else "source/id"] for record in stored}
        assert {batch["id"][0] for batch in read} == names
        return
    batch_key, record_key = FIRST_PICTURE.get(task, ("image", "image/encoded"))
    by_id = {batch["id"][0]: batch[batch_key][0] for batch in read}
    for record in stored:
        frames = np.atleast_1d(np.array(record[record_key], object))
        made = by_id[record["source/id"]].reshape(-1, *pixels(frames[0]).shape)
        assert all((ours == pixels(data)).all() for ours, data in zip(made, frames, strict=False))
