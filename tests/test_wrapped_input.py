"""INPUT as the folder that an archive was unpacked into."""

import numpy as np
import pytest

from tests.support import flo, ids, photo, reasons, records, write
from tfx_vision.samples.files import save_image


def frames(folder, seed, name="im{}.png"):
    for number in (1, 2, 3):
        save_image(folder / name.format(number), photo(3 * seed + number, (8, 8)))


@pytest.mark.parametrize("layout", [None, "vimeo90k"])
def test_a_layout_is_found_below_the_folders_that_wrap_it(convert, raw, layout):
    inner = raw / "archive" / "vimeo_triplet"
    for video in range(4):
        frames(inner / f"sequences/0000{video}/0001", video)
    write(inner / "tri_trainlist.txt", "00000/0001\n00001/0001\n00002/0001\n")
    write(inner / "tri_testlist.txt", "00003/0001\n")
    write(raw / "papers" / "readme.txt", "Vimeo-90K")
    wrapped = convert("triplets", raw, layout=layout)
    assert [r["frames/videoName"] for r in records(wrapped, "test")] == [b"00003/0001"]
    assert records(wrapped) == records(convert("triplets", inner))


def test_pictures_beside_a_wrapper_are_not_lost(convert, raw):
    frames(raw / "vimeo/sequences/00001/0001", 0)
    write(raw / "vimeo/tri_trainlist.txt", "00001/0001\n")
    frames(raw, 1)
    assert len(records(convert("triplets", raw))) == 2


def test_split_lists_are_found_there_and_name_every_size_of_a_scene(convert, raw):
    for seed, scene in enumerate(("bear", "bus", "cows")):
        for place, size in enumerate(("480p", "1080p")):
            frames(raw / "DAVIS/JPEGImages" / size / scene, 2 * seed + place)
    write(raw / "DAVIS/ImageSets/2017/train.txt", "bear\ncows\n")
    write(raw / "DAVIS/ImageSets/2017/val.txt", "bus\n")
    dataset = convert("triplets", raw, max_reject_fraction=0)
    assert dataset.counts == {"train": 4, "eval": 2}
    assert all("/bus#" in name for name in ids(dataset, "eval"))


def test_outer_lists_and_class_folders_win_over_what_lies_further_in(convert, raw):
    for number, name in enumerate(("cat/0", "cat/1", "dog/2")):
        save_image(raw / "pets" / f"{name}.png", photo(number))
    write(raw / "val.txt", "cat/1\n")
    write(raw / "pets" / "val.txt", "cat/0\n")
    write(raw / "pets" / "predictions.csv", "path,label\ncat/0.png,fox\n")
    dataset = convert("classification", raw, max_reject_fraction=0)
    assert dataset.class_names == ["cat", "dog"] and ids(dataset, "eval") == ["pets/cat/1.png"]
    assert list(convert("classification", raw / "pets").manifest.counts.values()) == [2]


@pytest.mark.parametrize(("split", "copy"), [(".", "cells"), ("train", "train/train")])
def test_a_second_copy_of_the_class_folders_is_no_class(convert, raw, split, copy):
    for seed, label in enumerate(("infected", "healthy")):
        for folder in (raw / split, raw / copy):
            save_image(folder / label / "a.png", photo(seed))
    dataset = convert("classification", raw)
    assert dataset.class_names == ["healthy", "infected"]
    assert ["holds the class folders again" in r for r in reasons(dataset).values()] == [True]
    assert dataset.manifest.rejected == 2


def test_flying_chairs_list_is_found_there(convert, raw):
    for number in range(1, 4):
        stem = f"release/data/0000{number}"
        for frame in (1, 2):
            save_image(raw / f"{stem}_img{frame}.png", photo(2 * number + frame, (8, 8)))
        write(raw / f"{stem}_flow.flo", flo(np.ones((8, 8, 2))))
    write(raw / "release/FlyingChairs_train_val.txt", "1\n2\n2\n")
    assert convert("flow", raw).counts == {"train": 1, "eval": 2}
