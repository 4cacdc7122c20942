import pytest

import tfx_vision
from tests.support import photo, reasons, records, write
from tfx_vision.samples.files import save_image

CORNERS = {"classification": ("", ""), "boxes": (",xmin,ymin,xmax,ymax", ",1,1,5,5")}


def table(raw, labels, task="classification", folder="."):
    header, corners = CORNERS[task]
    for number in range(len(labels)):
        save_image(raw / folder / f"{number}.png", photo(number, (8, 8)))
    rows = [f"{number},{label}{corners}" for number, label in enumerate(labels)]
    return write(raw / "a.csv", "\n".join(["id,label" + header, *rows]))


@pytest.mark.parametrize("task", CORNERS)
def test_ids_saved_as_floats_are_the_same_classes(convert, raw, task):
    clean = convert(task, table(raw, ["2", "10", "2", ""], task))
    saved = convert(task, table(raw, ["2.0", "10.0", "2", "NaN"], task))
    assert saved.class_names == ["2", "10"] and records(saved) == records(clean)
    assert ["fill it in" in reason for reason in reasons(saved).values()] == [True]


def test_thousands_are_not_taken_for_decimals(convert, raw):
    dataset = convert("classification", table(raw, ["10", '"10,000"', "10.000"]))
    assert dataset.class_names == ["10", "10,000", "10.000"]


def test_listed_classes_are_taken_as_written(convert, raw):
    classes = write(raw.parent / "classes.txt", "NA\n1.0\n")
    dataset = convert("classification", table(raw, ["1.0", "NA"]), classes=classes)
    assert [record["image/class/label"] for record in records(dataset)] == [1, 0]


def test_a_column_of_names_is_not_taken_for_classes(convert, raw):
    with pytest.raises(tfx_vision.DataError, match=r"a\.csv gives each image a class of its own"):
        convert("classification", table(raw, [f"Rex {number}" for number in range(12)]))


def test_the_folder_that_holds_the_images_is_suggested(convert, raw):
    save_image(raw / "test" / "other.png", photo(9))
    with pytest.raises(tfx_vision.DataError, match=f"try --image-root {raw / 'train'}"):
        convert("classification", table(raw, ["a", "b"], folder="train"))


def test_an_eval_table_may_hold_one_image_of_each_class(convert, raw):
    names = list("abcdefghijkl")
    source, held_out = table(raw / "train", names * 2), table(raw / "val", names)
    assert convert("classification", source, eval_input=held_out).counts["eval"] == 12
