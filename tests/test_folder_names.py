"""Splits and classes from folders, named as public datasets name them."""

import itertools

import pytest

import tfx_vision
from tests.support import photo, reasons, records, write
from tfx_vision.samples.files import save_image, save_video


def place(raw, folders, suffix=".png"):
    for seed, folder in enumerate(folders):
        save_image(raw / folder / f"{seed}{suffix}", photo(seed, (8, 8)))


def by_folder(dataset, key="image/class/text"):
    return {
        record["source/id"].decode().rpartition("/")[0]: (split, record[key].decode())
        for split in dataset.counts
        for record in records(dataset, split)
    }


@pytest.mark.parametrize(
    ("train", "held_out"),
    [
        ("training_set/{}", "validation_set/{}"),
        ("seg_train/seg_train/{}", "seg_val/seg_val/{}"),
        ("archive/TrainData/{}", "archive/ValidData/{}"),
        ("train2017/{}/images", "val2017/{}"),
        ("train/train/{}", "dev/images/{}"),
        ("{}/train", "{}/val"),
    ],
)
def test_a_split_folder_is_never_a_class(convert, raw, train, held_out):
    wanted = {
        pattern.format(name): (split, name)
        for pattern, split in ((train, "train"), (held_out, "eval"))
        for name in ("cats", "train")
    }
    place(raw, wanted)
    assert by_folder(convert("classification", raw, max_reject_fraction=0)) == wanted


@pytest.mark.parametrize(
    "names",
    [
        ["train", "car"],
        ["bullet_train", "test_tube"],
        ["train_track", "test_track", "road", "river", "valley"],
    ],
)
def test_a_class_that_sounds_like_a_split_stays_a_class(convert, raw, names):
    place(raw, names)
    assert convert("classification", raw, max_reject_fraction=0).class_names == sorted(names)


@pytest.mark.parametrize("holder", ["test", "test/test", "Test/images", "test1/unknown"])
def test_a_folder_that_only_holds_the_test_pictures_is_no_class(convert, raw, holder):
    place(raw, ["train/a", "train/b", holder])
    dataset = convert("classification", raw, max_reject_fraction=0)
    assert (dataset.class_names, by_folder(dataset)[holder]) == (["a", "b"], ("test", ""))


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        (["train/a", "val/a", "samples"], "is in samples, beside the splits train, val"),
        (["train/a", "holdout/a"], "is in holdout, beside the splits train"),
        (["data/a", ""], "is not in a class folder"),
        (["a", "b/train/c", "b/test/c"], "either could be its class"),
    ],
)
def test_a_picture_whose_class_is_in_doubt_is_rejected(convert, raw, folders, cause):
    place(raw, folders)
    dataset = convert("classification", raw)
    assert dataset.class_names == ["a"]
    assert cause in reasons(dataset)[f"{len(folders) - 1}.png"]


@pytest.mark.parametrize("folders", [["images"], ["train_images", "test_images"]])
def test_pictures_beside_tables_are_not_taken_for_class_folders(convert, raw, folders):
    place(raw, folders)
    for name in ("train.csv", "sample_submission.csv"):
        write(raw / name, "id,label\n0,a\n")
    with pytest.raises(tfx_vision.UsageError, match=r"table of labels as INPUT.*train\.csv"):
        convert("classification", raw)


@pytest.mark.parametrize(("subfolders", "groups"), [(4, 2 * 4 * 3 + 2), (5, 2 * 5 + 2)])
def test_many_folders_in_a_class_are_groups(convert, raw, subfolders, groups):
    nested = [f"{label}/clip{n}" for label in "ab" for n in range(subfolders)]
    place(raw, [*nested * 3, "a", "a"])
    dataset = convert("classification", raw, max_reject_fraction=0)
    assert len({record["source/group"] for record in records(dataset)}) == groups


@pytest.mark.parametrize(("task", "box"), [("classification", ""), ("boxes", ",1,1,5,5")])
@pytest.mark.parametrize(
    ("label", "options", "groups"),
    [("car", {}, 5), ("{}", {}, 10), ("kind_{}", {}, 10), ("car", {"group_by": "label"}, 1)],
)
def test_a_tables_folders_are_groups_unless_they_are_its_classes(
    convert, raw, task, box, label, options, groups
):
    folders = [*"abcde" * 2]
    place(raw, folders)
    rows = [f"{folder}/{n}.png,{label.format(folder)}{box}" for n, folder in enumerate(folders)]
    table = write(raw / "a.csv", "\n".join(["path,label,xmin,ymin,xmax,ymax", *rows]))
    dataset = convert(task, table, max_reject_fraction=0, **options)
    assert len({record["source/group"] for record in records(dataset)}) == groups


@pytest.mark.parametrize("name", ["film{}-Scene-00{}", "a-b_cdefgh{}_0000{}0_000090"])
def test_the_cuts_of_a_video_are_one_group(convert, raw, name):
    for video, cut in itertools.product(range(2), range(3)):
        frames = [photo(9 * video + 3 * cut + n, (16, 16)) for n in range(3)]
        save_video(raw / f"{name.format(video, cut)}.mp4", frames)
    place(raw, ["posters"])
    dataset = convert("triplets", raw, max_reject_fraction=0)
    assert dataset.counts == {"train": 3, "eval": 3}
    assert len({record["source/group"] for record in records(dataset)}) == 2
    assert dataset.manifest.counts == {"pictures left out, which --layout frames would read": 1}


def test_training_pictures_need_a_class(convert, raw):
    place(raw, ["train", "test"])
    assert "not in a class folder" in reasons(convert("classification", raw))["0.png"]


def test_letter_case_parts_classes_only_where_training_does(convert, raw):
    place(raw, ["train/Cats", "val/cats", "train/A", "train/a", "val/a"])
    dataset = convert("classification", raw)
    assert [by_folder(dataset)[name][1] for name in ("val/cats", "val/a")] == ["Cats", "a"]
    assert any("letter case are kept apart: A, a." in note for note in dataset.manifest.notes)


def test_an_accent_as_macos_writes_it_is_the_same_class(convert, raw):
    place(raw, ["train/caf\u00e9", "train/tea", "val/cafe\u0301"])
    assert convert("classification", raw).class_names == ["caf\u00e9", "tea"]


def test_every_layout_keeps_splits_that_lie_deeper(convert, raw):
    folders = {"train2017": "train", "val2017": "eval", "test2017": "test"}
    place(raw / "pairs/images", folders)
    place(raw / "frames/all", [f"{name}/clip" for name in folders for _ in range(3)])
    rows = ["path,label"]
    for seed, name in enumerate(folders):
        save_image(raw / f"pairs/masks/{name}/{seed}.png", photo(0, (8, 8))[..., 0] * 0)
        save_video(raw / f"videos/a/{name}/0.mp4", [photo(seed + n, (16, 16)) for n in range(3)])
        rows.append(f"images/{name}/{seed}.png,a")
    for task, source in (
        ("segmentation", raw / "pairs"),
        ("classification", write(raw / "pairs/a.csv", "\n".join(rows))),
        ("triplets", raw / "frames"),
        ("flow", raw / "videos"),
    ):
        dataset = convert(task, source, max_reject_fraction=0)
        for name, split in folders.items():
            (record,) = records(dataset, split)
            assert name.encode() in record["source/id"], task


@pytest.mark.parametrize(
    ("pattern", "views", "scenes", "groups"),
    [
        ("{view}/{scene}", ["clean", "final"], "abc", {"a", "b", "c"}),
        ("{scene}/{view}/data", ["image_02", "image_03"], "ab", {"a/data", "b/data"}),
        ("{scene}/{view}", ["blur", "blur_gamma", "Sharp"], "ab", {"a", "b"}),
        ("{scene}/{view}", ["cam1", "cam2"], "a", {"a/cam1", "a/cam2"}),
        ("{scene}/{view}", ["cam1"], ["train", "test"], {"train/cam1", "test/cam1"}),
        ("{scene}_{view}", ["left", "leftover"], "a", {"a", "a_leftover"}),
    ],
)
def test_the_views_of_a_scene_are_one_group(convert, raw, pattern, views, scenes, groups):
    folders = [pattern.format(view=view, scene=scene) for view in views for scene in scenes]
    place(raw, sorted(folders * 3))
    found = records(convert("triplets", raw, max_reject_fraction=0))
    assert len(found) == len(folders)
    assert {record["source/group"].decode() for record in found} == groups


@pytest.mark.parametrize(
    "splits",
    [
        {"training": "train", "validation": "eval", "evaluation": "test"},
        {"train": "train", "Evaluation": "eval"},
        {"train_set": "train", "dev": "eval", "evaluation": "test"},
    ],
)
def test_evaluation_is_whichever_split_is_missing(convert, raw, splits):
    wanted = {f"{top}/{name}": (split, name) for top, split in splits.items() for name in "ab"}
    place(raw, wanted)
    assert by_folder(convert("classification", raw, max_reject_fraction=0)) == wanted


def test_eval_is_drawn_from_trainval(convert, raw):
    place(raw, [f"{top}/{name}" for top in ("train_val", "test") for name in "ab"])
    dataset = convert("classification", raw, max_reject_fraction=0)
    assert dataset.counts == {"train": 1, "eval": 1, "test": 2}
    assert {folder for folder, (s, _) in by_folder(dataset).items() if s == "test"} == {
        "test/a",
        "test/b",
    }


@pytest.mark.parametrize(
    ("outer", "inner", "in_doubt"),
    [
        (["color", "grey"], ["apple", "corn", "grape", "peach"], True),
        (["cat", "dog"], ["bing", "flickr", "google"], False),
        (["grade0", "grade1", "grade2"], ["patient0", "patient1"], False),
        (["8863", "8864", "8865"], ["0", "1"], True),
        (["fold_0", "fold_1"], ["all", "hem"], True),
        (["cat", "dog"], ["day", "night"], False),
        (["fake", "real"], ["video1", "video2", "video3"], False),
    ],
)
def test_a_grid_of_folders_is_refused_where_the_inner_ones_look_like_classes(
    convert, raw, outer, inner, in_doubt
):
    place(raw, map("/".join, itertools.product(outer, inner)))
    if in_doubt:
        with pytest.raises(tfx_vision.UsageError, match="--class-folder outer or inner"):
            convert("classification", raw)
    else:
        assert convert("classification", raw).class_names == outer
    assert convert("classification", raw, class_folder="outer").class_names == outer
    assert convert("classification", raw, class_folder="inner").class_names == inner


def test_pictures_without_any_class_convert_only_on_request(convert, raw):
    place(raw, ["images", "images"])
    with pytest.raises(tfx_vision.UsageError, match="no folder for each class"):
        convert("classification", raw)
    found = records(convert("classification", raw, layout="folders"))
    assert [record["image/class/label"] for record in found] == [-1, -1]
