import pytest

import tfx_vision
from tests.support import ids, picture_table, reasons, records, write


def table(raw, header, cells):
    rows = [f"{number},train,{cell}" for number, cell in enumerate(cells)]
    return picture_table(raw, f"label,{header}", rows)


def numbers(dataset, split):
    return [int(record["source/id"][:-4]) for record in records(dataset, split)]


@pytest.mark.parametrize(
    ("header", "training", "held_out", "split"),
    [
        ("data set", "train", "valid", "eval"),
        ("Usage", "Training", "Test", "test"),
        ("data_split", "train", "dev", "eval"),
        ("Usage", "Training", "PrivateTest", "test"),
        ("partition", "0", "2", "test"),
        ("is_valid", "False", "True", "eval"),
        ("test", "0", "1", "test"),
        ("is_test", "no", "YES", "test"),
        ("is_training_image", "1", "0", "eval"),
    ],
)
def test_a_tables_own_splits_are_kept_under_any_header(
    convert, raw, header, training, held_out, split
):
    source = table(raw, header, [training, held_out, training] * 3)
    assert numbers(convert("classification", source), split) == [1, 4, 7]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("dataset", ["coco", "voc"]),
        ("vehicle", ["train", "bus"]),
        ("partition", ["1", "2"]),
        ("is_crowd", ["0", "1"]),
        ("invalid", ["0", "1"]),
        ("is_valid", ["1", "1", "1", "0"]),
    ],
)
def test_other_columns_change_nothing(convert, raw, header, cells):
    plain = numbers(convert("classification", table(raw, "note", ["x"] * 20)), "eval")
    dataset = convert(
        "classification", table(raw, header, (cells * 10)[:20]), max_reject_fraction=0
    )
    assert numbers(dataset, "eval") == plain


def test_a_mistyped_cell_is_rejected_and_the_column_still_counts(convert, raw):
    dataset = convert("classification", table(raw, "phase", ["trian", "train", "val", "val"]))
    assert (numbers(dataset, "train"), numbers(dataset, "eval")) == ([1], [2, 3])
    assert ["'trian' is not a split" in reason for reason in reasons(dataset).values()] == [True]


def test_of_two_such_columns_neither_is_guessed(convert, raw):
    source = table(raw, "fold1,fold2", ["train,val", "val,train"])
    with pytest.raises(tfx_vision.UsageError, match=r"fold1 and fold2 .* --split-column"):
        convert("classification", source)
    assert numbers(convert("classification", source, split_column="fold2"), "eval") == [0]


def test_a_repeated_header_names_the_file(convert, raw):
    with pytest.raises(tfx_vision.DataError, match=r"a\.csv has two columns named split"):
        convert("classification", table(raw, "split,Split", ["train,val"]))


def test_a_thumbnail_row_may_end_in_its_split(convert, raw):
    splits = ["test tubes;train", "val", "Test", "train"]
    picture_table(raw, "unused", [f"{number},x" for number in range(4)])
    rows = [f"{number}.png;(2, 2);[1, 1, 5, 5];{split}" for number, split in enumerate(splits)]
    source = write(raw / "rows.txt", "\n".join(["path;dims;box;split", *rows]))
    for options in ({}, {"split_column": "split"}):
        dataset = convert("thumbnails", source, max_reject_fraction=0, **options)
        assert [[name[0] for name in ids(dataset, s)] for s in ("eval", "test")] == [["1"], ["2"]]
