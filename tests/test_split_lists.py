"""Splits that a dataset gives in lists such as `train.txt`."""

import numpy as np
import pytest

from tests.support import encoded, photo, records, write
from tfx_vision.samples.files import save_image, save_video


def names_by_split(dataset):
    """Each source has one of the words n0 to n5 in its name."""
    return {
        split: {
            n for n in range(6) for r in records(dataset, split) if b"n%d" % n in r["source/id"]
        }
        for split in dataset.counts
    }


def lay_out(raw, source):
    for number in range(6):
        frames = [photo(3 * number + place, (16, 16)) for place in range(3)]
        if source.endswith(".mp4"):
            save_video(raw / source.format(number), frames)
            continue
        for place, frame in enumerate(frames):
            name = source.format(number, place)
            save_image(raw / name, frame)
            if "JPEGImages" in name:
                mask = raw / name.replace("JPEGImages", "Annotations")
                write(mask.with_suffix(".png"), encoded(np.ones((16, 16), np.uint8)))


@pytest.mark.parametrize(
    ("task", "source", "listing", "line"),
    [
        ("classification", "images/pie/n{}.jpg", "meta/{}.txt", "pie/n{}"),
        ("classification", "Images/bar/n{}.jpg", "{}Images.txt", "bar/n{}.jpg"),
        ("classification", "cat/cat.n{}.jpg", "{}_list.txt", "cat.n{} 0"),
        ("segmentation", "JPEGImages/480p/n{}/{}.jpg", "ImageSets/2017/{}.txt", "n{}"),
        ("triplets", "JPEGImages/480p/n{}/{}.jpg", "ImageSets/2017/{}.txt", "n{}"),
        ("triplets", "n{}.mp4", "{}.txt", "n{}.mp4"),
        ("flow", "run/n{}.mp4", "splits/{}.txt", "run/n{}.mp4 7"),
    ],
)
def test_each_task_follows_the_lists(convert, raw, task, source, listing, line):
    lay_out(raw, source)
    for split, numbers in (("train", (0, 1)), ("val", (2, 3)), ("test", (4,))):
        write(raw / listing.format(split), "\n".join(map(line.format, numbers)))
    dataset = convert(task, raw, max_reject_fraction=0)
    assert names_by_split(dataset) == {"train": {0, 1}, "eval": {2, 3}, "test": {4}}


@pytest.mark.parametrize(
    ("lists", "seen_in_training"),
    [
        ({"test": "45"}, {0, 1, 2, 3}),
        ({"trainval": "012", "test": "45"}, {0, 1, 2}),
        ({"trainval": "0123", "train": "01", "val": "2", "test": "45"}, {0, 1, 2}),
    ],
)
def test_what_trains_where_there_is_no_plain_list_of_it(convert, raw, lists, seen_in_training):
    lay_out(raw, "cat/n{}.jpg")
    for name, numbers in lists.items():
        write(raw / f"{name}.txt", "\n".join(f"n{number}" for number in numbers))
    found = names_by_split(convert("classification", raw, max_reject_fraction=0))
    assert (found["train"] | found["eval"], found["test"]) == (seen_in_training, {4, 5})
