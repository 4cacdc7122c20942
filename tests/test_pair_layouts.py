"""Images and masks, laid out and named as public datasets have them."""

import numpy as np
import pytest

import tfx_vision
from tests.support import encoded, photo, pixels, reasons, records, write
from tfx_vision.samples.files import save_image


def lay_out(raw, image, mask, numbers):
    """Each mask holds its image's number."""
    for number in numbers:
        save_image(raw / image.format(number), photo(number, (8, 8)))
        if mask:
            write(raw / mask.format(number), encoded(np.full((8, 8), number, np.uint8)))


def numbers_by_image(dataset, split="*"):
    return {
        record["source/id"].decode(): int(pixels(record["gt/encoded"], "L").max())
        for record in records(dataset, split)
    }


def named(image, numbers):
    return {image.format(number): number for number in numbers}


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{s}/{}.png", "{s}annot/{}.png"),
        ("CamVid/{s}/0016E5_{}.png", "CamVid/{s}_labels/0016E5_{}_L.png"),
        ("{s}/{}_01.jpg", "{s}_masks/{}_01_mask.png"),
        ("{s}_Images/img_{}.png", "{s}_masks/mask_{}.png"),
        ("images_{s}/image{}.png", "labels_{s}/image{}_segmentation.png"),
        ("archive/data/{s}/images/{}.jpg", "archive/data/{s}/masks/{}.png"),
        ("img_dir/{s}2017/{}.jpg", "ann_dir/{s}2017/{}.png"),
        ("img_dir/{s}/{}.jpg", "mask_dir/{s}/{}.png"),
        ("{s}/images/{}.jpg", "{s}/annotations/trimaps/{}.png"),
        ("{s}/JPEGImages/480p/{}.jpg", "{s}/Annotations/480p/{}.png"),
        ("{s}/Original/{}.png", "{s}/Ground Truth/{}.png"),
        ("{s}/rgb/{}.png", "{s}/semantic/{}.png"),
        ("{s}/{}_sat.jpg", "{s}/{}_mask.png"),
        ("{s}/{}.jpg", "{s}/{}.png"),
        ("{s}/{}-mask.jpg", "{s}/{}-mask.png"),
    ],
)
def test_each_image_gets_its_mask_and_its_split(convert, raw, image, mask):
    for split, numbers in (("train", (1, 2, 12)), ("val", (3, 4))):
        lay_out(raw, image.replace("{s}", split), mask.replace("{s}", split), numbers)
    dataset = convert("segmentation", raw, max_reject_fraction=0)
    assert numbers_by_image(dataset, "train") == named(image.replace("{s}", "train"), (1, 2, 12))
    assert numbers_by_image(dataset, "eval") == named(image.replace("{s}", "val"), (3, 4))


@pytest.mark.parametrize("test_folder", ["test_images", "test", "Test/Rural/images_png"])
def test_a_test_folder_is_kept_and_other_folders_are_counted(convert, raw, test_folder):
    lay_out(raw, "images/{}.png", "masks/{}.png", (1, 2, 3))
    lay_out(raw, test_folder + "/{}.png", None, (4, 5))
    lay_out(raw, "overlays/{}.png", "masks_coloured/{}.png", (1, 2, 3))
    dataset = convert("segmentation", raw, max_reject_fraction=0)
    assert (dataset.counts["test"], sum(dataset.counts.values())) == (2, 5)
    assert dataset.manifest.counts["pictures in other folders left out"] == 6
    assert any("none from masks_coloured, overlays" in note for note in dataset.manifest.notes)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/{v}/{}.jpg", "masks/{v}/{}.png"),
        ("train/{v}/Images/{}.png", "train/{v}/Labels/{}.png"),
        ("{v}/{v}_{}.tif", "{v}/{v}_{}_mask.png"),
    ],
)
def test_no_video_or_patient_lands_in_two_splits(convert, raw, image, mask):
    for video in range(4):
        names = (path.replace("{v}", f"case{video}") for path in (image, mask))
        lay_out(raw, *names, range(10 * video, 10 * video + 10))
    dataset = convert("segmentation", raw, max_reject_fraction=0)
    train, held_out = (
        {number // 10 for number in numbers_by_image(dataset, split).values()}
        for split in ("train", "eval")
    )
    assert train and held_out and train ^ held_out == {0, 1, 2, 3}


def test_loose_images_beside_one_folder_are_drawn_one_by_one(convert, raw):
    lay_out(raw, "images/{}.png", "masks/{}.png", range(5))
    lay_out(raw, "images/more/{}.png", "masks/more/{}.png", range(5, 8))
    assert len({record["source/group"] for record in records(convert("segmentation", raw))}) == 8


@pytest.mark.parametrize(
    ("listing", "line"),
    [
        ("{}.txt", "a.{}"),
        ("{}.txt", "./images/a.{0}.jpg,./masks/a.{0}.png"),
        ("splits/{}.txt", "a.{}.jpg"),
        ("{}_list.txt", "images\\a.{0}.jpg masks\\a.{0}.png"),
    ],
)
def test_split_lists_are_followed(convert, raw, listing, line):
    lay_out(raw, "images/a.{}.jpg", "masks/a.{}.png", range(1, 7))
    for split, numbers in (("train", (1, 2, 9)), ("val", (3, 4, 5))):
        write(raw / listing.format(split), "\n".join(map(line.format, numbers)).encode())
    dataset = convert("segmentation", raw)
    assert numbers_by_image(dataset, "train") == named("images/a.{}.jpg", (1, 2))
    assert numbers_by_image(dataset, "eval") == named("images/a.{}.jpg", (3, 4, 5))
    assert ["names 0 sources" in reason for reason in reasons(dataset).values()] == [True]
    assert dataset.manifest.counts["sources in no split's list left out"] == 1


def test_masks_of_other_names_are_rejected_by_name(convert, raw):
    lay_out(raw, "images/a{}.png", "masks/b{}.png", (1, 2))
    with pytest.raises(tfx_vision.DataError, match=r"a1.png.* has no mask of the same name"):
        convert("segmentation", raw)


def test_previews_beside_labelled_test_pairs_are_left_out(convert, raw):
    for split, numbers in (("train", (1, 2)), ("test", (3, 4))):
        lay_out(raw, split + "/images/{}.png", split + "/masks/{}.png", numbers)
    lay_out(raw, "test/images_overlaid/{}.png", None, (3, 4))
    dataset = convert("segmentation", raw, max_reject_fraction=0)
    assert numbers_by_image(dataset, "test") == named("test/images/{}.png", (3, 4))


def test_of_two_kinds_of_mask_neither_is_guessed(convert, raw):
    for kind in ("parts", "objects"):
        lay_out(raw, "images/{}.png", f"masks/{kind}/{{}}.png", (1, 2))
    with pytest.raises(tfx_vision.DataError, match="has no mask of the same name"):
        convert("segmentation", raw)


def test_class_folders_of_jpegs_and_pngs_are_not_pairs(convert, raw):
    lay_out(raw, "mask/{}.jpg", "no_mask/{}.png", (1, 2))
    with pytest.raises(tfx_vision.UsageError, match=r"could be input for.*classification"):
        convert("segmentation", raw)


def lay_out_drive(raw):
    lay_out(raw, "training/images/{}_training.tif", "training/1st_manual/{}_manual1.gif", (21, 22))
    lay_out(raw, "test/images/{}_test.tif", None, (1, 2))
    for name in ("training/mask/21_training", "training/mask/22_training", "test/mask/1_test"):
        write(raw / f"{name}_mask.gif", encoded(np.full((8, 8), 255, np.uint8)))


def test_a_field_of_view_is_not_taken_for_labels(convert, raw):
    lay_out_drive(raw)
    with pytest.raises(tfx_vision.UsageError, match="--mask-folder: 'mask' or '1st_manual'"):
        convert("segmentation", raw)
    dataset = convert("segmentation", raw, mask_folder="1st_manual", max_reject_fraction=0)
    found = numbers_by_image(dataset, "train") | numbers_by_image(dataset, "eval")
    assert found == named("training/images/{}_training.tif", (21, 22))
    assert (dataset.counts["test"], dataset.split("test").labelled) == (2, False)


def test_a_mask_folder_of_any_name_can_be_given(convert, raw):
    for split, numbers in (("train", (1, 2)), ("val", (3, 4))):
        lay_out(raw, split + "_images/{}.png", split + "_Cells (v2)/{}.png", numbers)
    dataset = convert("segmentation", raw, mask_folder="cells (v2)", max_reject_fraction=0)
    assert numbers_by_image(dataset, "eval") == named("val_images/{}.png", (3, 4))
    with pytest.raises(tfx_vision.UsageError, match="no pictures in a folder named 'nuclei'"):
        convert("segmentation", raw, mask_folder="nuclei")


def test_a_folder_of_other_annotations_is_no_rival(convert, raw):
    lay_out(raw, "images/{}.png", "annotations/{}.png", (1, 2))
    write(raw / "labels" / "1.txt", "0 0.5 0.5 0.1 0.1")
    assert numbers_by_image(convert("segmentation", raw)) == named("images/{}.png", (1, 2))


def test_a_folder_of_masks_finds_its_images_by_their_names(convert, raw):
    image = "ISIC2018_Task1-2_{s}_Input/ISIC_{{}}.jpg"
    mask = "ISIC2018_Task1_{s}_GroundTruth/ISIC_{{}}_segmentation.png"
    splits = {"Training": ("train", [2, 3]), "Validation": ("eval", [4]), "Test_v2": ("test", [5])}
    for word, (_, numbers) in splits.items():
        lay_out(raw, image.format(s=word), mask.format(s=word), numbers)
    dataset = convert("segmentation", raw, max_reject_fraction=0)
    for word, (split, numbers) in splits.items():
        assert numbers_by_image(dataset, split) == named(image.format(s=word), numbers)


def test_an_image_with_a_second_mask_is_not_stored_with_its_first_alone(convert, raw):
    lay_out(raw, "case ({}).png", "case ({})_mask.png", [2, 3])
    write(raw / "case (3)_mask_1.png", encoded(np.ones((8, 8), np.uint8)))
    dataset = convert("segmentation", raw)
    assert numbers_by_image(dataset) == {"case (2).png": 2}
    assert list(reasons(dataset)) == ["case (3).png"]
    assert "merge the masks" in reasons(dataset)["case (3).png"]


@pytest.mark.parametrize("task", ["segmentation", "triplets"])
def test_davis_2016_s_lists_of_frames_give_the_splits(convert, raw, task):
    for split, clips in (("train", ["bear", "bus"]), ("val", ["swan"])):
        for clip in clips:
            start = sum(clip.encode()) % 200
            names = f"JPEGImages/480p/{clip}/{{}}.jpg", f"Annotations/480p/{clip}/{{}}.png"
            lay_out(raw, *names, range(start, start + 3))
        frames = [path.relative_to(raw) for c in clips for path in raw.glob(f"J*/480p/{c}/*")]
        lines = [f"/{frame} /Annotations/x.png\n" for frame in frames]
        write(raw / f"ImageSets/480p/{split}.txt", "".join(lines))
    dataset = convert(task, raw, max_reject_fraction=0)
    for split, clips in (("train", {"bear", "bus"}), ("eval", {"swan"})):
        sources = {record["source/id"].decode() for record in records(dataset, split)}
        assert {source.split("#")[0].split("/")[2] for source in sources} == clips


def test_two_folders_of_masks_with_the_images_names_are_asked_about(convert, raw):
    lay_out(raw, "images/{}.png", "masks_human/{}.png", [2, 3])
    lay_out(raw, "images/{}.png", "masks_machine/{}.png", [2, 3])
    with pytest.raises(tfx_vision.UsageError, match="'masks_human' or 'masks_machine'"):
        convert("segmentation", raw)
    assert len(numbers_by_image(convert("segmentation", raw, mask_folder="masks_human"))) == 2


def test_masks_beside_their_images_count_for_more_than_a_folder_s_name(convert, raw):
    for folder in ("tumour", "no_label"):
        lay_out(raw, folder + "/{}.png", folder + "/{}_mask.png", [2, 3])
    found = numbers_by_image(convert("segmentation", raw, max_reject_fraction=0))
    assert found == named("tumour/{}.png", [2, 3]) | named("no_label/{}.png", [2, 3])


def test_numbered_pictures_of_masks_are_no_second_masks(convert, raw):
    lay_out(raw, "face_mask.jpg", "face_mask.png", [2])
    lay_out(raw, "face_mask_{}.jpg", "face_mask_{}.png", [3])
    found = numbers_by_image(convert("segmentation", raw, max_reject_fraction=0))
    assert found == {"face_mask.jpg": 2, "face_mask_3.jpg": 3}
