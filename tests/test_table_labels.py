from itertools import combinations

import pytest

import tfx_vision
from tests.support import photo, picture_table, reasons, records, write
from tfx_vision.samples.files import save_image

CORNERS = {"classification": ("", ""), "boxes": (",xmin,ymin,xmax,ymax", ",1,1,5,5")}


def table(raw, labels, task="classification", folder="."):
    header, corners = CORNERS[task]
    rows = [f"{number},{label}{corners}" for number, label in enumerate(labels)]
    return picture_table(raw, "label" + header, rows, folder)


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


@pytest.mark.parametrize("both", ["scab rust", "rust|scab", "scab+rust", '"scab, rust"'])
def test_cells_that_list_several_classes_are_refused(convert, raw, both):
    source = table(raw, ["scab", "rust", "healthy", both] * 2)
    with pytest.raises(tfx_vision.DataError, match=r"a\.csv gives some images several classes"):
        convert("classification", source)
    names = ["scab", "rust", "healthy", both.strip('"')]
    classes = write(raw.parent / "classes.txt", "\n".join(names))
    assert convert("classification", source, classes=classes).class_names == names


def test_tags_that_never_stand_alone_are_refused_too(convert, raw):
    tags = ["water", "road", "farm", "mine"]
    cells = [" ".join(["clear", *some]) for n in (1, 2, 3) for some in combinations(tags, n)]
    with pytest.raises(tfx_vision.DataError, match="gives some images several classes"):
        convert("classification", table(raw, [*cells, cells[0]]))


def test_one_class_among_many_may_be_named_after_two_others(convert, raw):
    names = ["bus", "car", "fire", "fire truck", "tram", "truck"]
    assert convert("classification", table(raw, names * 2)).class_names == names


@pytest.mark.parametrize("row", ["No finding,,,,", "0,NaN,NaN,NaN,NaN", "NA,NA,NA,NA,NA"])
def test_a_row_that_says_none_is_an_image_without_objects(convert, raw, row):
    header, first = "label,xmin,ymin,xmax,ymax", "1,nodule,1,1,5,5"
    clean = convert("boxes", picture_table(raw, header, ["0,,,,,", first]))
    saved = convert("boxes", picture_table(raw, header, [f"0,{row}", first]))
    assert saved.class_names == ["nodule"] and not reasons(saved)
    assert records(saved) == records(clean) and len(records(saved)) == 2


@pytest.mark.parametrize("label", ["0", "nodule"])
def test_a_real_class_without_its_box_is_rejected(convert, raw, label):
    rows = [f"0,{label},,,,", "1,0,1,1,5,5"]
    dataset = convert("boxes", picture_table(raw, "label,xmin,ymin,xmax,ymax", rows))
    assert [record["source/id"] for record in records(dataset)] == [b"1.png"]
    assert ["a class but no box" in reason for reason in reasons(dataset).values()] == [True]


@pytest.mark.parametrize(
    ("trained", "names", "label"), [("0", ["0", "1"], -1), ("-1", ["-1", "1"], 0)]
)
def test_minus_one_is_unlabelled_unless_training_has_it(convert, raw, trained, names, label):
    rows = [f"0,{trained},train", "1,1,val", "2,-1,test"]
    dataset = convert("classification", picture_table(raw, "label,split", rows))
    assert dataset.class_names == names
    assert [record["image/class/label"] for record in records(dataset, "test")] == [label]


@pytest.mark.parametrize("cell", ["", "-1", None])
def test_a_test_input_needs_no_labels(convert, raw, cell):
    if cell is None:
        for number, name in enumerate(("train/a/0.png", "train/b/1.png", "new/2.png")):
            save_image(raw / name, photo(number))
        source, held_out = raw / "train", raw / "new"
    else:
        source = table(raw / "train", ["a", "b"])
        held_out = picture_table(raw / "new", "label", [f"2,{cell}"])
    dataset = convert("classification", source, test_input=held_out, max_reject_fraction=0)
    assert dataset.class_names == ["a", "b"]
    assert [record["image/class/label"] for record in records(dataset, "test")] == [-1]


@pytest.mark.parametrize(
    "text",
    [
        "Pixel Value, Class\n0, dog\n1, cat\n",
        "0\tdog\n1\tcat\n",
        "# label:color_rgb:parts:actions\ndog:0,0,0::\ncat:128,0,0::\n",
        "# my classes\ndog\ncat\n",
        "__ignore__\ndog\ncat\n",
    ],
)
def test_labelling_tools_class_lists_give_the_same_ids(convert, raw, text):
    classes = write(raw.parent / "classes.txt", text)
    dataset = convert("classification", table(raw, ["cat", "dog"]), classes=classes)
    assert dataset.class_names == ["dog", "cat"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,dog\n2,cat\n", "does not number its classes 0,"),
        ("name,r,g,b\ndog,0,0,0\ncat,128, 0,0\n", "is a table"),
    ],
)
def test_a_class_list_whose_ids_are_in_doubt_is_refused(convert, raw, text, cause):
    classes = write(raw.parent / "classes.txt", text)
    with pytest.raises(tfx_vision.DataError, match=rf"classes\.txt {cause}"):
        convert("classification", table(raw, ["cat", "dog"]), classes=classes)


def test_an_unknown_class_column_is_named(convert, raw):
    source = picture_table(raw, "bird,xmin,ymin,xmax,ymax", ["0,wren,1,1,5,5"])
    assert "If one of bird holds the classes" in convert("boxes", source).manifest.notes[0]
    assert convert("boxes", source, columns="label=bird").class_names == ["wren"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("width,height,class,x,y,box_w,box_h", "8,8,wren,1,2,4,2"),
        ("x,y,width,height,rectanglelabels,original_width", "12.5,25,50,25,wren,8"),
    ],
)
def test_a_boxs_size_is_told_from_its_images(convert, raw, header, row):
    clean = picture_table(raw, "label,xmin,ymin,xmax,ymax", ["0,wren,1,2,5,4"])
    expected = records(convert("boxes", clean))
    assert records(convert("boxes", picture_table(raw, header, [f"0,{row}"]))) == expected


@pytest.mark.parametrize(
    ("header", "names", "classes"),
    [
        ("class_id", "ann bob cy di", ["0", "1"]),
        ("diagnosis", "ann bob ann cy", ["0", "1"]),
        ("class_id", "cat dog cat dog", ["cat", "dog"]),
    ],
)
def test_a_name_column_gives_the_classes_only_if_it_names_them(
    convert, raw, header, names, classes
):
    rows = [f"{number},{name},{number % 2}" for number, name in enumerate(names.split())]
    dataset = convert("classification", picture_table(raw, f"name,{header}", rows))
    assert dataset.class_names == classes


def test_a_name_column_keeps_its_place_beside_row_ids_and_two_likely_ones_are_refused(convert, raw):
    names = ["cat", "dog", "fox"] * 2
    source = picture_table(raw, "name,label_id", [f"{n},{names[n]},{n}" for n in range(6)])
    assert convert("classification", source).class_names == names[:3]
    source = picture_table(raw, "name,target", [f"{n},{names[n]},{n % 2}" for n in range(6)])
    with pytest.raises(tfx_vision.DataError, match="in name or in target"):
        convert("classification", source)


def test_a_blank_id_and_a_test_table_s_placeholders_do_not_change_the_column(convert, raw):
    source = picture_table(raw / "a", "name,class_id", ["0,cat,0", "1,dog,1", "2,cat,", "3,dog,1"])
    assert convert("classification", source, max_reject_fraction=0).class_names == ["cat", "dog"]
    source = picture_table(raw / "b", "name,target", [f"{n},p{n},{n % 2}" for n in range(6)])
    unknown = picture_table(raw / "c", "name,target", [f"{n},q{n % 2},0" for n in range(6, 9)])
    assert convert("classification", source, test_input=unknown).class_names == ["0", "1"]


def test_a_row_that_says_its_class_is_absent_is_no_label(convert, raw):
    rows = ["0,cat,1", "0,dog,0", "1,cat,0.0", "2,dog,1.0"]
    source = picture_table(raw, "LabelName,Confidence", rows)
    found = records(convert("classification", source, max_reject_fraction=0))
    assert [(r["source/id"], r["image/class/text"]) for r in found] == [
        (b"0.png", b"cat"),
        (b"2.png", b"dog"),
    ]


def test_ids_find_pictures_of_any_type(convert, raw):
    source = picture_table(raw, "label", ["0,cat"])
    (raw / "0.png").rename(raw / "0.tif")
    assert records(convert("classification", source))[0]["source/id"] == b"0.tif"
