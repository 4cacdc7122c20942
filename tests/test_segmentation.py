import io
import json

import numpy as np
import pytest
from PIL import Image

import tfx_vision
from tests.support import batches, encoded, examples, ids, photo, pixels, reasons, records, write
from tfx_vision.samples.files import save_image


def pair(raw, mask, name="a", folders=("images", "masks"), endings=("", "")):
    size = mask.size[::-1] if isinstance(mask, Image.Image) else mask.shape[:2]
    save_image(
        raw / folders[0] / f"{name}{endings[0]}.png", photo(sum(f"{folders}{name}".encode()), size)
    )
    write(raw / folders[1] / f"{name}{endings[1]}.png", encoded(mask))


def row(*values, dtype=np.uint8):
    return np.array([values], dtype)


def palette(values):
    image = Image.fromarray(values)
    image.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
    return image


def labels(dataset, **options):
    found = sorted(examples(dataset, **options), key=lambda example: example["id"])
    return [example["label"][..., 0].ravel().tolist() for example in found]


def disc(radius):
    """Black and white, with an edge that fades over two pixels."""
    distance = np.hypot(*(np.mgrid[:40, :40] - 19.3))
    return np.uint8(np.clip(128 + (radius - distance) * 128, 0, 255)), distance <= radius


def test_soft_edges_do_not_make_the_foreground_void(convert, raw):
    discs = [disc(12), disc(5)]
    for name, (mask, _) in zip("ab", discs, strict=True):
        pair(raw, mask, name)
    pair(raw, np.uint8(discs[0][1]) * 7, "c")
    dataset = convert("segmentation", raw, splits="train=1")
    assert labels(dataset) == [inside.ravel().tolist() for _, inside in discs]
    assert "ids [7] where other masks are black and white" in reasons(dataset)["c.png"]


def test_other_data_in_vocs_folders_does_not_get_its_classes(convert, raw):
    pair(raw, row(0, 255), "crack1", ("JPEGImages", "SegmentationClass"))
    write(raw / "ImageSets/Segmentation/train.txt", "crack1")
    dataset = convert("segmentation", raw)
    assert (dataset.manifest.layout, dataset.class_names) == ("voc", ["0", "1"])
    assert labels(dataset) == [[0, 1]]


def test_thin_classes_beside_void_are_not_soft_edges(convert, raw):
    mask = np.zeros((8, 30), np.uint8)
    mask[:, 1:20:2], mask[:, 25:] = range(1, 11), 255
    pair(raw, mask)
    assert labels(convert("segmentation", raw)) == [mask.ravel().tolist()]


def test_palettes_that_number_a_colour_differently_need_a_table(convert, raw):
    for name, values, colours in (("a", (0, 1), "000000ff0000"), ("b", (1, 0), "ff0000000000")):
        mask = Image.fromarray(row(*values))
        mask.putpalette(bytes.fromhex(colours))
        pair(raw, mask, name)
    with pytest.raises(tfx_vision.DataError, match=r"b.png gives the colour ff0000 the id 0"):
        convert("segmentation", raw)
    dataset = convert("segmentation", raw, splits="train=1", color_table="000000=0,ff0000=1")
    assert labels(dataset) == [[0, 1], [0, 1]]


def test_a_mask_in_the_alpha_channel_alone_is_rejected(convert, raw):
    alpha = row(0, 255)
    pair(raw, Image.fromarray(np.dstack([0 * alpha] * 3 + [alpha])), "a")
    pair(raw, Image.fromarray(np.dstack([alpha] * 4)), "b")
    dataset = convert("segmentation", raw)
    assert labels(dataset) == [[0, 1]]
    assert "transparency alone" in reasons(dataset)["a.png"]


def test_palette_and_16_bit_masks_give_exactly_their_ids(convert, raw):
    pair(raw, palette(row(0, 1, 15, 255)), "a")
    pair(raw, row(3, 300, 3, 300, dtype=np.uint16), "b")
    pair(raw, row(3, 4, 5, 6, dtype=np.uint16), "c")
    dataset = convert("segmentation", raw, splits="train=1")
    assert labels(dataset) == [[0, 1, 15, 255], [3, 300, 3, 300], [3, 4, 5, 6]]
    assert Image.open(io.BytesIO(records(dataset)[0]["gt/encoded"])).mode == "L"


@pytest.mark.parametrize(
    "mask",
    [row(0, 255, 255), row(False, True, True, dtype=bool), row([0] * 3, [255] * 3, [255] * 3)],
)
def test_black_and_white_masks_are_two_classes(convert, raw, mask):
    pair(raw, mask)
    dataset = convert("segmentation", raw)
    assert labels(dataset) == [[0, 1, 1]]
    assert dataset.class_names == ["0", "1"]
    assert labels(convert("segmentation", raw, height=1, width=5, fit="pad")) == [
        [255, 0, 1, 1, 255]
    ]


def test_255_stays_void_beside_other_ids_or_when_asked(convert, raw):
    pair(raw, row(0, 255), "a")
    assert labels(convert("segmentation", raw, void_label=255)) == [[0, 255]]
    pair(raw, row(1, 255), "b")
    assert labels(convert("segmentation", raw, splits="train=1")) == [[0, 255], [1, 255]]


def test_masks_that_mark_with_1_and_with_255_are_not_guessed(convert, raw):
    pair(raw, row(0, 1, 1), "a")
    pair(raw, row(0, 255, 255), "b")
    with pytest.raises(tfx_vision.DataError, match=r"a\.png marks pixels with 1, and .*b\.png"):
        convert("segmentation", raw)
    dataset = convert("segmentation", raw, label_map="0=0,1=1,255=1", splits="train=1")
    assert labels(dataset) == [[0, 1, 1]] * 2
    pair(raw, row(0, 1, 255), "c")
    assert labels(convert("segmentation", raw, splits="train=1"))[1] == [0, 255, 255]


def test_class_255_is_no_void_where_a_label_map_goes_beyond_it(convert, raw):
    pair(raw, row(1, 256, 300, 7, dtype=np.uint16))
    dataset = convert("segmentation", raw, label_map="1=0,256=255,300=299")
    assert dataset.labels.void == 65_535
    assert labels(dataset) == [[0, 255, 299, 65_535]]


def test_16_bit_white_is_a_class_too(convert, raw):
    pair(raw, row(0, 65_535, dtype=np.uint16))
    assert labels(convert("segmentation", raw)) == [[0, 1]]


def test_a_palette_of_greys_must_number_them_as_the_grey_masks_do(convert, raw):
    optimised = Image.fromarray(row(0, 1, 1))
    optimised.putpalette([0, 0, 0, 2, 2, 2])
    pair(raw, row(0, 1, 2), "a")
    pair(raw, optimised, "b")
    with pytest.raises(tfx_vision.DataError, match="colour 020202 the id 1"):
        convert("segmentation", raw)
    dataset = convert("segmentation", raw, color_table="000000=0,020202=2", splits="train=1")
    assert labels(dataset) == [[0, 1, 2], [0, 2, 2]]


def test_rgb_masks(convert, raw):
    pair(raw, row([2] * 3, [7] * 3))
    assert labels(convert("segmentation", raw)) == [[2, 7]]
    pair(raw, row([255, 0, 0], [0, 128, 64]))
    assert labels(convert("segmentation", raw, color_table="ff0000=1,#008040=4")) == [[1, 4]]
    with pytest.raises(tfx_vision.DataError, match=r"008040.*ff0000.*--color-table"):
        convert("segmentation", raw)


def test_label_map_sends_other_ids_to_void(convert, raw):
    pair(raw, row(7, 8, 9))
    assert labels(convert("segmentation", raw, label_map="7=1,9=0")) == [[1, 255, 0]]


def test_labels_resize_about_pixel_centres_and_pad_with_void(convert, raw):
    pair(raw, row(0, 1, 2, 3, 4))
    assert labels(convert("segmentation", raw, height=1, width=3)) == [[0, 2, 4]]
    dataset = convert("segmentation", raw)
    assert labels(dataset, size=(1, 3)) == [[0, 2, 4]]
    assert labels(dataset, crop=(1, 8)) == [[255, 0, 1, 2, 3, 4, 255, 255]]


def test_unmatched_files_are_rejected_and_later_pairs_do_not_shift(convert, raw):
    for number, name in enumerate("abcde"):
        pair(raw, row(number, number), name)
    (raw / "masks" / "a.png").unlink()
    (raw / "images" / "b.png").unlink()
    write(raw / "masks" / "c.png", encoded(row(2, 2, 2)))
    (raw / "masks" / "e.png").rename(raw / "masks" / "E_mask.PNG")
    dataset = convert("segmentation", raw, splits="train=1")
    assert labels(dataset) == [[3, 3], [4, 4]]
    found = reasons(dataset)
    assert ("no mask" in found["a.png"], "no image" in found["b.png"], "3x1" in found["c.png"]) == (
        True,
    ) * 3


def test_cityscapes(convert, raw):
    for split, values in (("train", (7, 33, 0)), ("val", (26, 9, 8)), ("test", (0, 1, 3))):
        folders = (f"leftImg8bit/{split}/ulm", f"gtFine/{split}/ulm")
        pair(
            raw,
            row(*values),
            f"{split}_000001_000019",
            folders,
            ("_leftImg8bit", "_gtFine_labelIds"),
        )
        write(raw / folders[1] / f"{split}_000001_000019_gtFine_color.png", b"other")
    pair(
        raw,
        row(7, 18, 255),
        "ulm_000002_000019",
        ("leftImg8bit/train/ulm", "gtFine/train/ulm"),
        ("_leftImg8bit", "_gtFine_labelTrainIds"),
    )
    dataset = convert("segmentation", raw)
    assert (dataset.manifest.layout, dataset.rejects()) == ("cityscapes", [])
    assert labels(dataset) == [[0, 18, 255], [7, 18, 255]]
    assert labels(dataset, split="eval") == [[13, 255, 1]]
    assert (dataset.class_names[13], len(dataset.class_names)) == ("car", 19)
    assert not dataset.split("test").labelled
    assert labels(convert("segmentation", raw, void_label=19)) == [[0, 18, 19], [7, 18, 19]]
    assert labels(convert("segmentation", raw, label_map="7=1")) == [[1, 255, 255]] * 2
    all_labels = write(raw.parent / "labels.txt", "\n".join(f"label {n}" for n in range(34)))
    with pytest.raises(tfx_vision.UsageError, match=r"lists 34 names, .* 19 ids: 0 is road"):
        convert("segmentation", raw, classes=all_labels)


def test_kitti_semantics_and_road(convert, raw):
    pair(raw / "s", row(7, 26), "000000_10", ("training/image_2", "training/semantic"))
    save_image(raw / "s/testing/image_2/000000_10.png", photo(9, (1, 2)))
    semantics = convert("segmentation", raw / "s")
    assert (semantics.manifest.layout, labels(semantics), labels(semantics, split="test")) == (
        "kitti",
        [[0, 13]],
        [[255, 255]],
    )
    save_image(raw / "r/training/image_2/um_000000.png", photo(1, (1, 3)))
    write(
        raw / "r/training/gt_image_2/um_road_000000.png",
        encoded(row([255, 0, 255], [255, 0, 0], [0, 0, 0])),
    )
    write(raw / "r/training/gt_image_2/um_lane_000000.png", b"other")
    assert labels(convert("segmentation", raw / "r", max_reject_fraction=0)) == [[1, 0, 255]]


@pytest.mark.parametrize(
    ("folder", "void"), [("v2.0/labels", 123), ("v1.2/labels", 65), ("labels", 65)]
)
def test_vistas(convert, raw, folder, void):
    for split in ("training", "validation"):
        pair(raw, palette(row(0, void)), split, (f"{split}/images", f"{split}/{folder}"))
    write(
        raw / "config.json",
        json.dumps({"labels": [{"readable": f"c{i}"} for i in range(void + 1)]}),
    )
    dataset = convert("segmentation", raw)
    assert (dataset.manifest.layout, dataset.labels.void, dataset.counts) == (
        "vistas",
        void,
        {"train": 1, "eval": 1},
    )
    assert (labels(dataset), dataset.class_names[0]) == ([[0, void]], "c0")
    assert dataset.split("train").statistics.class_counts == {0: 1}


def test_of_two_datasets_in_vocs_folders_none_is_passed_over(convert, raw):
    for year, names in (("2007", "bg\ncat\ndog"), ("2012", "bg\ndog\ncat")):
        pair(raw / year, row(0, 1), year, ("JPEGImages", "SegmentationClass"))
        write(raw / year / "class_names.txt", names)
    with pytest.raises(tfx_vision.UsageError, match="several datasets: 2007, 2012"):
        convert("segmentation", raw)
    with pytest.raises(tfx_vision.DataError, match="2012 lists other classes than"):
        convert("segmentation", raw / "2007", eval_input=raw / "2012")


def test_small_ids_in_a_16_bit_mask_stay_what_they_are(convert, raw):
    pair(raw, row(0, 1, 2))
    dataset = convert("segmentation", raw, void_label=255, label_map="0=0,1=1,2=2,3=300")
    assert labels(dataset) == [[0, 1, 2]]


def test_a_test_input_needs_no_masks(convert, raw):
    pair(raw / "labelled", row(0, 1))
    save_image(raw / "new/images/b.png", photo(1, (1, 2)))
    dataset = convert("segmentation", raw / "labelled", test_input=raw / "new")
    assert labels(dataset, split="test") == [[255, 255]]


@pytest.mark.parametrize(
    ("lists", "held_out"),
    [
        ({"ImageSets/Segmentation/Train": "abc", "ImageSets/Segmentation/Validation": "d"}, "eval"),
        ({"ImageSets/Segmentation/trainval": "abc", "ImageSets/Segmentation/test": "d"}, "test"),
        ({"ImageSets/Segmentation/val": "d", "train": "az"}, "eval"),
        ({"ImageSets/training": "abc", "splits/valid": "d"}, "eval"),
    ],
)
def test_vocs_lists_are_read_as_any_others(convert, raw, lists, held_out):
    for seed, name in enumerate("abcdz"):
        save_image(raw / "JPEGImages" / f"{name}.png", photo(seed, (4, 4)))
        if name != "z":
            save_image(raw / "SegmentationClass" / f"{name}.png", np.ones((4, 4), np.uint8))
    for path, names in lists.items():
        write(raw / f"{path}.txt", "\n".join(names))
    dataset = convert("segmentation", raw, max_reject_fraction=0)
    assert (ids(dataset, held_out), len(ids(dataset))) == (["JPEGImages/d.png"], 4)


def test_a_list_may_have_paths_from_another_machine(convert, raw):
    for name in "ab":
        pair(raw, row(0, 1), name, ("JPEGImages", "SegmentationClass"))
    write(raw / "val.txt", "D:\\data\\JPEGImages\\b.png\n/data/other/a.png")
    dataset = convert("segmentation", raw)
    assert (ids(dataset, "eval"), len(dataset.rejects())) == (["JPEGImages/b.png"], 1)


def test_voc_follows_its_lists(convert, raw):
    for name in ("2007_000032", "2007_000039", "2008_000002"):
        pair(raw, palette(row(15, 255)), name, ("JPEGImages", "SegmentationClass"))
    save_image(raw / "JPEGImages" / "no-mask.jpg", photo(1))
    write(raw / "ImageSets/Segmentation/train.txt", "2007_000032\r\n2007_000039\r\n")
    write(raw / "ImageSets/Segmentation/val.txt", "2008_000002\n")
    dataset = convert("segmentation", raw, max_reject_fraction=0)
    assert (ids(dataset, "eval"), dataset.counts["train"]) == (["JPEGImages/2008_000002.png"], 2)
    assert dataset.class_names[15] == "person"


@pytest.mark.parametrize(
    ("stem", "layout", "void"), [("ADE_train_1", "ade20k", 0), ("mine", "pairs", 255)]
)
def test_only_ade20k_has_class_0_as_void(convert, raw, stem, layout, void):
    for split in ("training", "validation"):
        pair(raw, row(0, 150), stem, (f"images/{split}", f"annotations/{split}"))
    dataset = convert("segmentation", raw)
    assert (dataset.manifest.layout, dataset.labels.void, dataset.counts) == (
        layout,
        void,
        {"train": 1, "eval": 1},
    )


def test_normalisation_by_measurement_preset_or_values(sample):
    _, dataset = sample("segmentation")
    everything = np.stack([pixels(record["image/encoded"]) for record in records(dataset, "train")])
    mean, std = everything.mean((0, 1, 2)), everything.std((0, 1, 2))
    np.testing.assert_allclose([dataset.mean, dataset.std], [mean, std], rtol=1e-6)
    cityscapes = (73.2730, 82.7704, 72.4525), (46.2474, 47.0882, 46.4506)
    for normalize, (centre, spread) in (
        (True, (mean, std)),
        ("Cityscapes", cityscapes),
        ((100, 50), (100, 50)),
    ):
        batch = batches(dataset, split="eval", batch_size=4, normalize=normalize, raw_image=True)[0]
        np.testing.assert_allclose(
            batch["image"], (batch["raw_image"] - np.array(centre, float)) / spread, atol=1e-4
        )
    with pytest.raises(tfx_vision.UsageError, match="imagenet"):
        tfx_vision.input_fn(dataset, normalize="citiscapes")


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize(
    "shape", [{"crop": (40, 48)}, {"size": (16, 24)}, {"size": (60, 60), "crop": (44, 44)}]
)
def test_scale_crop_and_flip_keep_labels_on_their_pixels(convert, raw, shape, suffix):
    for name, repeats in (("a", 32), ("b", 27)):
        mask = np.arange(6, dtype=np.uint8).reshape(2, 3).repeat(repeats, 0).repeat(repeats, 1)
        save_image(raw / "images" / f"{name}.{suffix}", np.dstack([40 * (mask + 1)] * 3))
        save_image(raw / "masks" / f"{name}.png", mask)
    found = examples(convert("segmentation", raw, splits="train=1"), 80, normalize=False, **shape)
    shade, label = (
        np.stack([example[key][..., 0] for example in found]).astype(int)
        for key in ("image", "label")
    )
    assert ((shade == 0) == (label == 255)).all() and (label == 255).any()
    assert (np.abs(shade - 40 * (label + 1)) <= 20)[label != 255].mean() > 0.95
    assert len({example["label"].tobytes() for example in found}) > 40
