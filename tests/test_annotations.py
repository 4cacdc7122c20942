"""Boxes, thumbnails and classification."""

import numpy as np
import pytest

import tfx_vision
from tests.support import examples, ids, photo, picture_table, pixels, reasons, records, write
from tfx_vision.samples.files import save_image

CLEAN = (
    "filename,class,xmin,ymin,xmax,ymax\nimg/é.png,dog,8,4,40.5,24\nimg/é.png,cat,0,12,16,48\n"
    "img/b.png,,,,,\n"
)
EDGES = [f"image/object/bbox/{edge}" for edge in ("xmin", "ymin", "xmax", "ymax")]


@pytest.fixture
def images(raw):
    for seed, name in enumerate(("é", "b")):
        save_image(raw / "img" / f"{name}.png", photo(seed))
    return raw


def corners(record):
    return (np.array([record[key] for key in EDGES]).T * [64, 48, 64, 48]).round(3).tolist()


def test_boxes_and_images_without_objects_both_survive(convert, images):
    dataset = convert("boxes", write(images / "a.csv", CLEAN), splits="train=1")
    empty, full = sorted(examples(dataset), key=lambda example: example["id"])
    assert dataset.class_names == ["cat", "dog"]
    np.testing.assert_allclose(full["boxes"], [[4, 8, 24, 40.5], [12, 0, 48, 16]], atol=1e-4)
    assert (full["classes"].tolist(), full["box_mask"].tolist()) == ([2, 1], [True, True])
    assert (empty["classes"].tolist(), empty["box_mask"].tolist()) == ([0, 0], [False, False])


def reordered(text):
    return "".join(",".join(reversed(line.split(","))) + "\n" for line in text.splitlines())


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "semicolons": lambda text: "sep=;\n" + text.replace(",", ";").replace("40.5", "40,5"),
    "pipes": lambda text: text.replace(",", "|"),
    "spaces": lambda text: text.replace(",", " , "),
    "quoted": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "title": lambda text: "Labels, March\n\n" + text,
    "blank rows": lambda text: text.replace("\n", "\n\n,,,,,\n"),
    "upper case": lambda text: text.replace(text.split()[0], text.split()[0].upper()).replace(
        "b.png", "B.PNG"
    ),
    "reordered": reordered,
    "backslashes": lambda text: text.replace("img/", ".\\img\\"),
    "header repeated": lambda text: text + text.split()[0],
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize(
    ("task", "text"),
    [("boxes", CLEAN), ("classification", "path,label\nimg/é.png,dog\nimg/b.png,cat\n")],
)
def test_files_as_people_save_them_give_the_same_records(convert, images, task, text, form):
    clean = records(convert(task, write(images / "clean.csv", text)))
    saved = convert(task, write(images / "saved.csv", SAVED[form](text)), max_reject_fraction=0)
    assert records(saved) == clean


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("filename,width,height,class,xmin,ymin,xmax,ymax\nimg/b.png,64,48,a,16,12,48,36", {}),
        ("image,label,xmin,ymin,xmax,ymax,width,height\nimg/b.png,a,16,12,48,36,32,24", {}),
        (
            "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height\na,16,12,32,24,img/b.png,64,48",
            {},
        ),
        ("ImageID,LabelName,XMin,XMax,YMin,YMax\nimg/b,a,0.25,0.75,0.25,0.75", {}),
        ("path,class,x_center,y_center,width,height\nimg/b.png,a,0.5,0.5,0.5,0.5", {}),
        ("file,x,y,w,h\nimg/b.png,16,12,32,24", {}),
        ("img/b.png,16,12,48,36,a", {}),
        (
            "foto,art,l,o,r,u\nimg/b.png,a,16,12,48,36",
            {"columns": "path=foto,label=art,xmin=l,ymin=o,xmax=r,ymax=u"},
        ),
        ("7,img/b.png,16,12,32,24", {"columns": "label=1,path=2,x=3,y=4,w=5,h=6"}),
    ],
)
def test_the_headers_that_labelling_tools_export(convert, images, text, options):
    (record,) = records(
        convert("boxes", write(images / "a.csv", text), max_reject_fraction=0, **options)
    )
    assert corners(record) == [[16, 12, 48, 36]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("foto,l,o,r,u\nimg/b.png,1,2,3,4", "--columns"),
        ("path,x1,y1,x2,y2,x1\nimg/b.png,1,2,3,4,5", "two columns named x1"),
        ("path;x1;y1;x2;y2\nimg/b.png;1;2;1,234;4", "decimal or thousands"),
        ('path,label,x1,y1,x2,y2\nimg/b.png,"a,1,2,3,4\nimg/b.png,a,1,2,3,4', "quote"),
        ("path,width,height,x1,y1,x2,y2\nimg/b.png,640,480,1,2,30,40", "640x480"),
    ],
)
def test_an_ambiguous_file_names_its_cause(convert, images, text, message):
    with pytest.raises(tfx_vision.DataError, match=rf"(?s)a\.csv.*{message}"):
        convert("boxes", write(images / "a.csv", text))


def test_bad_rows_are_rejected_by_line_and_overhang_is_clipped(convert, images):
    rows = [
        "1.5,2.25,10,20",
        "30,5,10,20",
        "5,5,5,20",
        "-9,-9,-2,-2",
        "nan,1,5,5",
        "-4,40,70,60",
        "70,0,90,10",
        "a,b,c,d",
        "0.1,0.1,0.5,0.5",
    ]
    text = "path,label,x1,y1,x2,y2\n" + "".join(f"img/b.png,a,{row}\n" for row in rows)
    dataset = convert(
        "boxes", write(images / "a.csv", text + "img/é.png,a,90,90,99,99\nimg/gone.png,a,1,1,5,5")
    )
    (record,) = records(dataset)
    assert corners(record) == [[1.5, 2.25, 10, 20], [0, 40, 64, 48]]
    assert [reject.line for reject in dataset.rejects()] == [3, 4, 5, 6, 8, 9, 10, 11, 12]
    assert dataset.manifest.counts == {"boxes clipped to their image": 1}


def test_a_path_that_leaves_the_image_root_is_rejected(convert, images, tmp_path):
    outside = save_image(tmp_path / "secret.png", photo(5))
    text = (
        f"path,label\n../secret.png,a\n{outside}\t,a\nimg/../../secret.png,a\n{images}/img/b.png,a"
    )
    dataset = convert("classification", write(images / "a.csv", text))
    assert ids(dataset) == ["img/b.png"]
    assert ["outside" in reject.reason for reject in dataset.rejects()] == [True] * 3


def test_split_and_group_columns_image_root_and_class_list(convert, raw, tmp_path):
    rows = [f"{n}.png,{'ab'[n % 2]},p{n % 6},{'val' if n < 3 else 'Train'}" for n in range(24)]
    for number in range(24):
        save_image(raw / f"{number}.png", photo(number, (8, 8)))
    table = write(tmp_path / "a.csv", "\n".join(["path,label,Patient,fold", *rows]))
    own = convert(
        "classification",
        table,
        image_root=raw,
        split_column="fold",
        classes=write(tmp_path / "c.txt", "b\r\nz\r\na\r\n"),
    )
    assert [(r["source/id"], r["image/class/label"]) for r in records(own, "eval")] == [
        (b"0.png", 2),
        (b"1.png", 0),
        (b"2.png", 2),
    ]
    grouped = convert(
        "classification", table, image_root=raw, group_by="patient", splits="train=9,eval=1"
    )
    train, held_out = (
        {r["source/group"] for r in records(grouped, split)} for split in ("train", "eval")
    )
    assert held_out and not train & held_out and len(train | held_out) == 6


@pytest.mark.parametrize(
    "shape",
    [
        {"size": (24, 96)},
        {"crop": (30, 30)},
        {"canvas": (80, 80)},
        {"size": (128, 128), "letterbox": True},
        {"size": (96, 128), "crop": (90, 140)},
    ],
)
@pytest.mark.parametrize(
    "stored",
    [{}, {"height": 64, "width": 64, "fit": "pad"}, {"height": 48, "width": 32, "fit": "crop"}],
)
def test_boxes_move_with_their_pixels(convert, raw, shape, stored):
    image = np.zeros((48, 64, 3), np.uint8)
    image[8:28, 12:36] = 255
    save_image(raw / "a.png", image)
    dataset = convert("boxes", write(raw / "a.csv", "path,x1,y1,x2,y2\na.png,12,8,36,28"), **stored)
    for example in examples(dataset, 12, augment=["crop", "flip", "vertical_flip"], **shape):
        rows, columns = np.nonzero(example["image"][..., 0] > 0.5)
        assert example["box_mask"][0] == bool(rows.size)
        if rows.size:
            np.testing.assert_allclose(
                example["boxes"][0],
                [rows.min(), columns.min(), rows.max() + 1, columns.max() + 1],
                atol=1,
            )


def test_thumbnails_give_the_tf1_loaders_tensors(convert, raw):
    save_image(raw / "a" / "1.jpg", photo(0, (301, 403)))
    table = write(
        raw / "rows.txt", "a/1.jpg;(100, 200);[10, 20, 210, 120]\na/1.jpg;50 x 25;-5,12.5,30.4,40\n"
    )
    first, second = examples(convert("thumbnails", table))
    canvas = np.zeros((650, 800, 3), np.float32)
    canvas[174:475, 198:601] = pixels(raw / "a" / "1.jpg").astype(np.float32) / 255
    np.testing.assert_allclose(first["image"], canvas, atol=1e-7)
    assert first["gt_bbox"].tolist() == [194, 208, 294, 408]
    assert first["meta"].tolist() == [174, 198, 475, 601, 20, 10, 120, 210, 301, 403]
    assert (first["thumbnail_dim"].tolist(), first["ratio"], first["name"]) == (
        [100, 200],
        2,
        b"a/1.jpg",
    )
    assert {first[key].dtype for key in ("gt_bbox", "meta", "thumbnail_dim")} == {np.dtype("int32")}
    assert second["meta"][4:8].tolist() == [13, 0, 40, 30]
    assert examples(convert("thumbnails", table, dims_order="wh"))[0]["ratio"] == 0.5


def test_an_image_larger_than_the_canvas_shrinks_with_its_box(convert, raw):
    save_image(raw / "1.png", photo(0, (100, 400)))
    (example,) = examples(
        convert("thumbnails", write(raw / "rows.txt", "1.png;1,1;40,20,400,100")), canvas=(100, 200)
    )
    assert example["meta"].tolist() == [25, 0, 75, 200, 10, 20, 50, 200, 50, 200]


@pytest.mark.parametrize(
    "text",
    [
        'Title\r\npath;dims;box\r\n\r\nimg\\b.png;"(4, 2)";"[1, 2, 30, 40]"\r\n;;',
        "img/b.png\t(4, 2)\t[1, 2, 30, 40]",
        '"img/b.png","(4, 2)","[1, 2, 30, 40]"',
    ],
)
def test_thumbnail_files_as_spreadsheets_save_them(convert, images, text):
    clean = records(
        convert("thumbnails", write(images / "clean.txt", "img/b.png;(4, 2);[1, 2, 30, 40]"))
    )
    assert (
        records(
            convert(
                "thumbnails", write(images / "a.csv", text.encode("utf-16")), max_reject_fraction=0
            )
        )
        == clean
    )


def test_a_thumbnail_header_in_another_order_is_refused(convert, images):
    row = "\nimg/b.png,4,2,1,2,30,40"
    table = write(images / "a.csv", "path,Width,Height,x1,y1,x2,y2" + row)
    with pytest.raises(tfx_vision.DataError, match="add --dims-order wh"):
        convert("thumbnails", table)
    assert examples(convert("thumbnails", table, dims_order="wh"))[0]["ratio"] == 2
    for box in ("y_min,x_min,y_max,x_max", "[top, left, bottom, right]", "x,y,width,height"):
        with pytest.raises(tfx_vision.DataError, match="give each box as x1, y1, x2, y2"):
            convert("thumbnails", write(table, f"path,dims,{box}{row}"))
    write(table, "path;height x width;left,top,right,bottom" + row)
    assert examples(convert("thumbnails", table))[0]["ratio"] == 0.5
    with pytest.raises(tfx_vision.DataError, match="has a box in fractions"):
        convert("thumbnails", write(table, "img/b.png;(4, 2);[0.1, 0.2, 0.7, 0.8]"))


def test_centres_headed_as_corners_are_refused_until_named(convert, images):
    rows = [f"img/b.png,dog,{x},0.5,0.5,0.25" for x in (0.25, 0.625, 0.6875, 0.75)]
    table = write(images / "a.csv", "\n".join(["path,label,x,y,w,h", *rows]))
    with pytest.raises(tfx_vision.UsageError, match=r"3 of 4 boxes.*--columns cx=x,cy=y"):
        convert("boxes", table)
    for columns, lefts in (("cx=x,cy=y", [0, 0.375]), ("x=x,y=y", [0.25, 0.625])):
        (record,) = records(convert("boxes", table, columns=columns))
        assert record["image/object/bbox/xmin"][:2] == lefts


def test_centres_in_pixels_are_refused_too_and_corners_are_not(convert, raw):
    source = picture_table(raw, "label,x,y,width,height", [f"{n},dog,5,5,6,6" for n in range(4)])
    with pytest.raises(tfx_vision.UsageError, match=r"4 of 4 boxes.*--columns cx=x,cy=y"):
        convert("boxes", source)
    source = picture_table(raw, "label,x,y,width,height", [f"{n},dog,2,2,6,6" for n in range(4)])
    assert records(convert("boxes", source))[0]["image/object/bbox/xmin"] == [0.25]


def test_label_studios_turned_box_is_stored_as_the_upright_one_around_it(convert, raw):
    save_image(raw / "a.png", photo(0, (40, 80)))
    header = "image,rectanglelabels,x,y,width,height,rotation,original_width,original_height"
    source = write(raw / "a.csv", f"{header}\na.png,['dog'],50,25,25,12.5,90,80,40")
    (record,) = records(convert("boxes", source, max_reject_fraction=0))
    edges = [record[f"image/object/bbox/{edge}"][0] for edge in ("xmin", "ymin", "xmax", "ymax")]
    assert record["image/object/class/text"] == [b"dog"]
    # 20 wide and 5 high from (40, 10), and a quarter turn clockwise about that point.
    np.testing.assert_allclose(np.multiply(edges, [80, 40] * 2), [35, 10, 40, 30], atol=1e-4)


def test_a_box_with_another_tools_angle_is_rejected_until_its_columns_are_named(convert, raw):
    source = picture_table(raw, "label,cx,cy,w,h,angle", ["0,dog,4,4,2,4,0", "1,dog,4,4,2,4,1.57"])
    (reason,) = reasons(convert("boxes", source)).values()
    assert "turned by 1.57" in reason
    columns = reason.split("--columns ")[1].split()[0]
    assert len(records(convert("boxes", source, columns=columns, max_reject_fraction=0))) == 2


@pytest.mark.parametrize(("fit", "cut"), [("crop", 1), ("pad", None)])
def test_boxes_that_the_crop_cuts_are_counted(convert, raw, fit, cut):
    source = picture_table(raw, "label,x1,y1,x2,y2", ["0,dog,0,0,4,4", "0,dog,2,0,6,8"])
    dataset = convert("boxes", source, height=8, width=4, fit=fit)
    assert dataset.manifest.counts.get("boxes cut by the crop") == cut


def test_class_folders_take_ids_from_sorted_names(convert, raw):
    for seed, name in enumerate(["train/x.png", "car/x.png", "bus/deep/x.png", "stray.png"]):
        save_image(raw / name, photo(seed))
    dataset = convert("classification", raw)
    assert [(r["image/class/text"], r["image/class/label"]) for r in records(dataset)] == [
        (b"bus", 0),
        (b"car", 1),
        (b"train", 2),
    ]
    assert "class folder" in dataset.rejects()[0].reason


def test_random_resized_crops_cover_the_stated_areas_and_shapes(convert, raw):
    y, x = np.mgrid[:240, :240]
    save_image(raw / "a" / "ramp.jpg", np.dstack([x, y, y * 0]).astype(np.uint8))
    crops = np.stack(
        [
            e["image"]
            for e in examples(convert("classification", raw), 300, size=(40, 40), normalize=False)
        ]
    ).astype(float)
    widths = (crops[:, :, -1, 0] - crops[:, :, 0, 0]).mean(1) * 40 / 39
    heights = (crops[:, -1, :, 1] - crops[:, 0, :, 1]).mean(1) * 40 / 39
    areas, aspects = np.abs(widths) * heights / 240**2, np.abs(widths) / heights
    assert 0.06 < areas.min() < 0.12 and 0.85 < areas.max() < 1.03
    assert 0.68 < aspects.min() < 0.8 and 1.25 < aspects.max() < 1.45
    assert 0.4 < (widths < 0).mean() < 0.6


def test_json_is_named_as_no_table(convert, raw):
    with pytest.raises(tfx_vision.DataError, match=r"a\.json is not a table.*as CSV"):
        convert("boxes", write(raw / "a.json", '{"images": [], "annotations": []}'))
