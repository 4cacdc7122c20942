"""Masks that lie beside the pictures of a task that has no use for them."""

import numpy as np
import pytest

from tests.support import encoded, ids, photo, write
from tfx_vision.samples.files import save_image
from tfx_vision.samples.scenes import Scene


def lay_out(raw, name, picture):
    for number in range(3):
        write(raw / name.format(number), encoded(picture(number)))


def mask(seed):
    return np.uint8(Scene(seed, (48, 64)).render().mask > 0) * 255


@pytest.mark.parametrize(("task", "each"), [("classification", 3), ("triplets", 1)])
@pytest.mark.parametrize(
    ("image_name", "mask_name"),
    [
        ("a/images/{}.png", "a/masks/{}.png"),
        ("a/{}.png", "a/{}_mask.png"),
        ("JPEGImages/a/{}.png", "Annotations/a/{}.png"),
        ("JPEGImages/a/{}.png", "Annotations_unsupervised/a/{}.png"),
    ],
)
def test_masks_are_not_taken_for_pictures(convert, raw, task, each, image_name, mask_name):
    lay_out(raw, image_name, photo)
    lay_out(raw, mask_name, mask)
    layout = "folders" if task == "classification" else None
    dataset = convert(task, raw, layout=layout, max_reject_fraction=0)
    assert [name for name in ids(dataset) if "mask" in name or "Annot" in name] == []
    assert len(ids(dataset)) == each
    assert dataset.manifest.counts["masks beside the pictures left out"] == 3


@pytest.mark.parametrize("picture", [photo, mask], ids=["photographs", "drawings"])
@pytest.mark.parametrize("names", [["face", "face_mask"], ["mask", "original"]])
def test_a_class_that_sounds_like_masks_stays_a_class(convert, raw, names, picture):
    for place, name in enumerate(names):
        lay_out(raw, name + "/{}.png", lambda number, place=place: picture(3 * place + number))
    dataset = convert("classification", raw, max_reject_fraction=0)
    assert (dataset.class_names, len(ids(dataset))) == (names, 6)


def test_a_damaged_mask_does_not_hide_the_others(convert, raw):
    for number in range(3):
        save_image(raw / f"a/images/{number}.jpg", photo(number))
    lay_out(raw, "a/masks/{}.png", mask)
    write(raw / "a/masks/0.png", b"not a picture")
    assert len(ids(convert("classification", raw, layout="folders", max_reject_fraction=0))) == 3
