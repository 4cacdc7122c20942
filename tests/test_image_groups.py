"""What stays in one split, for images that lie side by side in one folder."""

import numpy as np
import pytest

from tests.support import encoded, ids, photo, picture_table, records, write
from tfx_vision.samples.files import save_image

COUNT = 24


def groups(dataset):
    return {r["source/id"].decode(): r["source/group"].decode() for r in records(dataset)}


@pytest.mark.parametrize(
    "header", ["patient_id", "Lesion ID", "video", "subject", "Patient No", "slide_id"]
)
@pytest.mark.parametrize(("task", "corners"), [("classification", ""), ("boxes", ",1,1,5,5")])
def test_no_patient_of_a_table_lands_in_two_splits(convert, raw, header, task, corners):
    rows = [f"{n},{'ab'[n % 2]},p{n // 4}{corners}" for n in range(COUNT)]
    columns = f"label,{header}" + ",xmin,ymin,xmax,ymax" * bool(corners)
    dataset = convert(task, picture_table(raw, columns, rows), max_reject_fraction=0)
    train, held_out = (
        {int(r["source/id"][:-4]) // 4 for r in records(dataset, split)}
        for split in ("train", "eval")
    )
    assert train and held_out and train ^ held_out == set(range(6))
    assert any("with the same" in note for note in dataset.manifest.notes)


def test_images_of_no_known_patient_are_drawn_apart(convert, raw):
    rows = [f"{n},a,{['p1', 'p2', '', 'N/A'][n % 4]}" for n in range(COUNT)]
    source = picture_table(raw, "label,patient", rows)
    assert groups(convert("classification", source)) == {
        f"{n}.png": f"p{n % 4 + 1}" if n % 4 < 2 else f"{n}.png" for n in range(COUNT)
    }
    assert len(set(groups(convert("classification", source, group_by=".+")).values())) == COUNT


def test_subjects_that_are_the_classes_are_not_groups(convert, raw):
    rows = [f"{n},person{n % 3},{n % 3}" for n in range(COUNT)]
    dataset = convert("classification", picture_table(raw, "label,subject_id", rows))
    assert len(set(groups(dataset).values())) == COUNT


def test_a_narrower_column_groups_where_subjects_are_the_classes(convert, raw):
    rows = [f"{n},person{n % 3},{n % 3},v{n % 6}" for n in range(COUNT)]
    dataset = convert("classification", picture_table(raw, "label,subject,video_id", rows))
    assert groups(dataset) == {f"{n}.png": f"v{n % 6}" for n in range(COUNT)}


def test_subjects_that_share_images_are_not_groups(convert, raw):
    rows = [f"{n},face,{n % 3 + box},1,1,5,5" for n in range(COUNT) for box in (0, 1)]
    source = picture_table(raw, "label,subject_id,xmin,ymin,xmax,ymax", rows)
    assert len(set(groups(convert("boxes", source, max_reject_fraction=0)).values())) == COUNT


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("clip{}_frame{:04}", 6),
        ("heart{}_frame01_slice_{}", 6),
        ("Scan {} Slice {}", 6),
        ("scene{}-tile-{}", 6),
        ("clip{}_mp4-{:04}_jpg.rf.0a1b", 6),
        ("clip{}.MOV#t={}.5", 6),
        ("chair{}_wireframe{}", COUNT),
    ],
)
@pytest.mark.parametrize("task", ["classification", "segmentation"])
def test_frames_and_slices_are_grouped_by_what_they_are_cut_from(convert, raw, name, count, task):
    folder = "images" if task == "segmentation" else "walking"
    stems = [name.format(*divmod(number, 4)) for number in range(COUNT)]
    for number, stem in enumerate(stems):
        save_image(raw / folder / f"{stem}.png", photo(number, (8, 8)))
        if task == "segmentation":
            write(raw / "masks" / f"{stem}.png", encoded(np.ones((8, 8), np.uint8)))
    found = groups(convert(task, raw, max_reject_fraction=0))
    in_order = [found[f"{folder}/{stem}.png"] for stem in stems]
    each = COUNT // count
    assert len(set(in_order)) == count and in_order == list(np.repeat(in_order[::each], each))


@pytest.mark.parametrize(("word", "count"), [("frame", 2), ("tile", 4)])
def test_two_series_of_frames_in_a_class_are_enough(convert, raw, word, count):
    for number in range(4):
        save_image(raw / "a" / f"wall{number // 2}_{word}{number % 2}.png", photo(number))
    assert len(set(groups(convert("classification", raw)).values())) == count


def test_augmented_copies_stay_with_their_originals(convert, raw):
    copies = ["{}_flip.jpg", "{}_flipLR.png", "{}_Rot90_hflip.jpg", "{}_270deg.jpg", "aug_{}.jpg"]
    copies += ["{}_blur.jpg", "{}_rotated_-15.jpg", "{}_aug_0_123.jpg", "{} - Copy.jpg"]
    expected = {f"a/{c.format(n)}": f"a/{n}.jpg" for n in (1, 12) for c in ["{}.jpg", *copies]}
    expected |= {name: name for name in ("a/black_rot_1.jpg", "a/black_rot_2.jpg", "b/1_flip.jpg")}
    expected |= {
        f"b/{name}{mark}.jpg": f"b/{name}.jpg"
        for name in ("7-edited", "blur_8")
        for mark in ("", "_flip")
    }
    for number, name in enumerate(expected):
        save_image(raw / name, photo(number, (8, 8)))
    assert groups(convert("classification", raw)) == expected


@pytest.mark.parametrize(
    "name",
    [
        "{c}/p{owner}/{part}0X/a.png",
        "{c}/SOB/kind{c}/p{owner}/study{part}/a.png",
        "{c}/v_{c}_g0{owner}_c0{part}/a.png",
        "{c}/00003_0000{owner}_0002{part}.png",
    ],
)
def test_all_of_a_patient_s_or_a_recording_s_folders_are_one_group(convert, raw, name):
    # The second class has too few patients to tell their level by itself.
    owners = {
        name.format(c=label, owner=owner, part=part): (label, owner)
        for label, count in (("ill", 6), ("well", 2))
        for owner in range(count)
        for part in range(3)
    }
    for number, path in enumerate(owners):
        save_image(raw / path, photo(number, (8, 8)))
    found = groups(convert("classification", raw, max_reject_fraction=0))
    assert len({(owners[path], group) for path, group in found.items()}) == 8
    assert len(set(found.values())) == 8


@pytest.mark.parametrize(
    "name",
    [
        "{c}/Patient_00{owner}/series{c}{owner}{part}/a.png",
        "{c}/sub-0{owner}/run{part}.png",
        "{c}/person{owner}_virus_{part}.png",
        "{c}/{part}_SubjectID {owner}.png",
    ],
)
def test_all_that_is_named_for_a_patient_lands_in_one_split(convert, raw, name):
    owners = {
        name.format(c=label, owner=owner, part=part): owner
        for label in ("ill", "well")
        for owner in range(3)
        for part in range(6)
    }
    for number, path in enumerate(owners):
        save_image(raw / path, photo(number, (8, 8)))
    dataset = convert("classification", raw, max_reject_fraction=0)
    train, held_out = ({owners[id] for id in ids(dataset, split)} for split in ("train", "eval"))
    assert train and held_out and train ^ held_out == {0, 1, 2}


@pytest.mark.parametrize(
    "names",
    [
        ["subject{a}/{b}.png", "unknown/subject1{a}_{b}.png"],
        ["person{a}/subject{a}_{b}.png"],
        ["ill/outpatient{a}_{b}.png"],
        ["ill/patient_2021_{a}{b}.png", "ill/patient_2022_{a}{b}.png"],
    ],
    ids=["classes", "one in each class", "another word", "years"],
)
def test_what_only_looks_like_a_patient_is_no_group(convert, raw, names):
    paths = [name.format(a=a, b=b) for name in names for a in range(3) for b in range(3)]
    for number, path in enumerate(paths):
        save_image(raw / path, photo(number, (8, 8)))
    assert groups(convert("classification", raw)) == {path: path for path in paths}


def test_a_table_s_patients_count_for_more_than_names(convert, raw):
    for n in range(12):
        save_image(raw / f"subject{n % 3}_{n}.png", photo(n, (8, 8)))
    rows = "".join(f"subject{n % 3}_{n}.png,a,p{n}\n" for n in range(12))
    found = groups(convert("classification", write(raw / "a.csv", f"path,label,patient\n{rows}")))
    assert set(found.values()) == {f"p{n}" for n in range(12)}


def test_given_splits_may_each_count_their_patients_from_one(convert, raw):
    names = [f"{s}/ill/patient{n}_{e}.png" for s in ("train", "val") for n in "123" for e in "lr"]
    for number, path in enumerate(names):
        save_image(raw / path, photo(number, (8, 8)))
    assert not any("share" in note for note in convert("classification", raw).manifest.notes)
    redrawn = groups(convert("classification", raw, splits="train=1,eval=1"))
    assert redrawn == {path: f"patient {path[-7]}" for path in names}


def test_a_patient_s_class_folders_are_one_group(convert, raw):
    names = [f"{8863 + p}/{label}/{n}.png" for p in range(6) for label in "01" for n in range(2)]
    names.append("8863/2/rare.png")
    for number, name in enumerate(names):
        save_image(raw / name, photo(number, (8, 8)))
    table = write(raw / "a.csv", "".join(f"{name},{name[5]}\n" for name in names))
    for dataset in (
        convert("classification", table),
        convert("classification", raw, layout="folders", class_folder="inner"),
    ):
        assert dataset.class_names == ["0", "1", "2"]
        assert groups(dataset) == {name: name[:4] for name in names}


@pytest.mark.parametrize(
    "renderings",
    [
        ("PNG/{side}/{n}.png", "TIF/{side}/{n}.tif"),
        ("{side}/{n}.png", "aug_{side}/{n}.png"),
        ("{side}/480p/clip{n}/0.png", "{side}/1080p/clip{n}/0.png"),
    ],
)
def test_renderings_of_one_pair_are_one_group(convert, raw, renderings):
    for place, name in enumerate(renderings):
        for n in range(6):
            save_image(raw / name.format(side="images", n=n), photo(2 * n + place, (8, 8)))
            write(raw / name.format(side="masks", n=n), encoded(np.ones((8, 8), np.uint8)))
    found = groups(convert("segmentation", raw, max_reject_fraction=0))
    first, second = (
        [found[name.format(side="images", n=n)] for n in range(6)] for name in renderings
    )
    assert first == second and len(set(first)) == 6


def test_an_original_stays_with_its_patient_when_only_some_have_copies(convert, raw):
    names = [f"ill/p{patient}/{n}.png" for patient in range(5) for n in range(2)]
    names += [f"ill/p{patient}_aug/0.png" for patient in range(5)] + ["well/0.png"]
    for number, name in enumerate(names):
        save_image(raw / name, photo(number, (8, 8)))
    found = groups(convert("classification", raw))
    assert len({(name[:6], group) for name, group in found.items()}) == 6
    assert len(set(found.values())) == 6


def test_a_category_s_many_videos_are_drawn_apart(convert, raw):
    names = [f"{c}/kind{n % 5}/video{n}/0.png" for c in ("fake", "real") for n in range(25)]
    for number, name in enumerate(names):
        save_image(raw / name, photo(number, (8, 8)))
    assert len(set(groups(convert("classification", raw)).values())) == len(names)


def test_a_source_that_holds_all_of_a_class_is_no_group(convert, raw):
    names = [f"farm{n}/{c}/{i}.png" for n in range(5) for c in ("well", f"ill{n}") for i in "ab"]
    for number, name in enumerate(names):
        save_image(raw / name, photo(number, (8, 8)))
    table = write(raw / "a.csv", "".join(f"{name},{name.split('/')[1]}\n" for name in names))
    assert groups(convert("classification", table)) == {name: name for name in names}


@pytest.mark.parametrize("name", ["clip{}_frame{}", "video{}/{}"])
@pytest.mark.parametrize("task", ["segmentation", "thumbnails", "boxes"])
def test_videos_stay_whole_in_vocs_folders_and_without_classes_or_objects(convert, raw, task, name):
    names = {name.format(*divmod(number, 3)): number // 3 for number in range(21)}
    for seed, stem in enumerate(names):
        save_image(raw / "JPEGImages" / f"{stem}.png", photo(seed, (8, 8)))
        save_image(raw / "SegmentationClass" / f"{stem}.png", np.ones((8, 8), np.uint8))
    # One empty video is known by its frames' names; plain folders must be several.
    with_cars = 6 if "frame" in name else 5
    rows = {
        "thumbnails": [f"JPEGImages/{stem}.png;(2, 2);[1, 1, 5, 5]" for stem in names],
        "boxes": [
            f"JPEGImages/{stem}.png," + (",,,," if video >= with_cars else "1,1,5,5,car")
            for stem, video in names.items()
        ],
    }.get(task)
    source = write(raw / "rows.txt", "\n".join(rows)) if rows else raw
    found = groups(convert(task, source, max_reject_fraction=0))
    pairs = {(names[path.partition("/")[2].partition(".")[0]], g) for path, g in found.items()}
    assert len(found) == 21 and len(pairs) == len(set(found.values())) == 7


@pytest.mark.parametrize("task", ["boxes", "thumbnails"])
def test_folders_of_one_kind_each_are_not_videos(convert, raw, task):
    names = [f"{kind}s/{n}.png" for kind in ("ant", "bee", "cat", "dog", "elk") for n in range(3)]
    for seed, name in enumerate(names):
        save_image(raw / name, photo(seed, (8, 8)))
    rows = [
        f"{name};(2, 2);[1, 1, 5, 5]"
        if task == "thumbnails"
        else name + (",,,,," if "2" in name else f",1,1,5,5,{name[:3]}")
        for name in names
    ]
    found = groups(convert(task, write(raw / "rows.txt", "\n".join(rows)), max_reject_fraction=0))
    assert len(set(found.values())) == len(names)


@pytest.mark.parametrize("folder", ["patient_{}_", "{}/"])
def test_a_column_of_slides_does_not_part_a_patient(convert, raw, folder):
    names = [f"{folder.format(n // 4)}{n % 4}.png" for n in range(COUNT)]
    for seed, name in enumerate(names):
        save_image(raw / name, photo(seed, (8, 8)))
    rows = [f"{name},ill,s{n // 2}" for n, name in enumerate(names)]
    source = write(raw / "a.csv", "\n".join(["path,label,slide_id", *rows]))
    found = groups(convert("classification", source))
    assert len({(n // 4, found[name]) for n, name in enumerate(names)}) == 6
    assert len(set(found.values())) == 6
