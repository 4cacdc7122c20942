"""For each check, a planted fault is caught and named, and its clean twin passes."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tfx_vision
from tests.support import encoded, flo, photo, write
from tfx_vision.samples.files import save_image, save_video
from tfx_vision.samples.scenes import Scene
from tfx_vision.schemas.tasks import TASK_NAMES
from tfx_vision.validation.validate import read_baseline, read_schema, validate

pytestmark = pytest.mark.pipeline


def found(dataset, **options):
    return {anomaly.check: anomaly for anomaly in validate(dataset, **options).verdict.anomalies}


def places(count=8):
    return [(seed, "val" if seed >= count - 3 else "train") for seed in range(count)]


def segmentation(raw):
    for seed, split in places():
        save_image(raw / split / "images" / f"{seed}.png", photo(seed))
        save_image(
            raw / split / "masks" / f"{seed}.png",
            np.tile(np.arange(64, dtype=np.uint8) % 3, (48, 1)),
        )
    return "segmentation", raw, {"classes": write(raw / "classes.txt", "sky\nroad\ncar")}


def triplets(raw):
    for seed, split in places(5):
        save_video(
            raw / split / f"{seed}.mp4",
            [Scene(seed, (64, 96)).render(time).pixels for time in range(3)],
        )
    return "triplets", raw, {}


def flow(raw):
    for seed in range(3):
        write(raw / f"{seed}_flow.flo", flo(np.ones((48, 64, 2))))
        for frame in (1, 2):
            save_image(raw / f"{seed}_img{frame}.png", photo(2 * seed + frame))
    return "flow", raw, {}


def boxes(raw):
    for seed in range(3):
        save_image(raw / f"{seed}.png", photo(seed))
    return (
        "boxes",
        write(raw / "a.csv", "path,x1,y1,x2,y2\n0.png,1,1,3,9\n1.png,1,1,9,9\n2.png,1,1,9,9\n"),
        {},
    )


def thumbnails(raw):
    boxes(raw)
    return "thumbnails", write(raw / "a.txt", "0.png;4,4;1,1,9,9\n1.png;4,4;1,1,9,9\n"), {}


def mask(raw, value, name="train/masks/1.png"):
    save_image(raw / name, np.full((48, 64), value, np.uint8))


def video(raw, moments):
    save_video(
        raw / "train" / "1.mp4",
        [Scene(seed, (64, 96)).render(time).pixels for seed, time in moments],
    )


def near_copy(raw):
    shrunk = Image.fromarray(photo(1)).resize((48, 36), Image.Resampling.LANCZOS).resize((64, 48))
    write(raw / "val/images/7.png", encoded(shrunk, "JPEG", quality=80))


FAULTS = [
    (
        "unknown_classes",
        "error",
        segmentation,
        lambda raw: mask(raw, 77),
        ("train/images/1.png", "77"),
    ),
    ("void_masks", "warning", segmentation, lambda raw: mask(raw, 255), ("train/images/1.png",)),
    (
        "missing_classes",
        "warning",
        segmentation,
        lambda raw: [mask(raw, 1, f"val/masks/{n}.png") for n in (5, 6, 7)],
        ("sky", "car"),
    ),
    (
        "blank_frames",
        "warning",
        segmentation,
        lambda raw: mask(raw, 0, "train/images/2.png"),
        ("train/images/2.png",),
    ),
    (
        "near_duplicates",
        "warning",
        segmentation,
        near_copy,
        ("val/images/7.png", "train/images/1.png"),
    ),
    (
        "static_triplets",
        "warning",
        triplets,
        lambda raw: video(raw, [(1, 0)] * 3),
        ("train/1.mp4",),
    ),
    (
        "scene_cuts",
        "warning",
        triplets,
        lambda raw: video(raw, [(1, 0), (1, 1), (9, 0)]),
        ("train/1.mp4",),
    ),
    (
        "non_finite_flow",
        "error",
        flow,
        lambda raw: write(raw / "1_flow.flo", flo(np.full((48, 64, 2), np.nan))),
        ("1_img1.png", "3072"),
    ),
    (
        "implausible_flow",
        "error",
        flow,
        lambda raw: write(raw / "1_flow.flo", flo(np.full((48, 64, 2), 900))),
        ("1_img1.png", "1273"),
    ),
    (
        "degenerate_boxes",
        "warning",
        boxes,
        lambda raw: write(raw / "a.csv", "path,x1,y1,x2,y2\n1.png,1,1,1.5,9"),
        ("1.png", "0.5x8.0"),
    ),
    (
        "degenerate_boxes",
        "warning",
        thumbnails,
        lambda raw: write(raw / "a.txt", "1.png;4,4;1,1,9,2"),
        ("1.png", "8.0x1.0"),
    ),
]


@pytest.mark.parametrize(("check", "severity", "build", "plant", "named"), FAULTS)
def test_a_planted_fault_is_named_and_its_clean_twin_passes(
    convert, raw, check, severity, build, plant, named
):
    task, source, options = build(raw)
    assert found(convert(task, source, **options)) == {}
    plant(raw)
    dataset = convert(task, source, **options)
    result = validate(dataset)
    anomaly = next(each for each in result.verdict.anomalies if each.check == check)
    assert anomaly.severity == severity and all(text in str(anomaly) for text in named), anomaly
    assert result.verdict.passed == (severity == "warning")
    assert not validate(dataset, strict=True, statistics=result.statistics).verdict.passed
    assert (
        named[0] in result.tfdv_anomalies[anomaly.split].anomaly_info[f"vision/{check}"].description
    )


@pytest.mark.parametrize("task", TASK_NAMES)
def test_generated_data_raises_no_alarm(sample, task):
    assert found(sample(task)[1]) == {}


def test_an_unlabelled_split_is_not_faulty(convert, raw):
    task, source, options = segmentation(raw)
    save_image(raw / "test" / "images" / "x.png", photo(99))
    dataset = convert(task, source, **options)
    assert "test" in dataset.counts and found(dataset) == {}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("flip", "checksum"),
        ("cut", "records, not"),
        ("delete", "missing"),
        ("facts", "damaged"),
        ("extra", "not in the manifest"),
    ],
)
def test_shards_that_differ_from_the_manifest(sample, tmp_path, damage, cause):
    dataset = tfx_vision.open_dataset(
        shutil.copytree(sample("triplets")[1].path, tmp_path / "copy")
    )
    shard, facts, index = (
        Path(dataset.file(name)) for name in dataset.split("train").shards[0].paths("train")
    )
    data = shard.read_bytes()
    {
        "flip": lambda: write(shard, data[:99] + bytes([data[99] ^ 1]) + data[100:]),
        "cut": lambda: write(shard, data[: np.fromfile(index, "<i8")[-1]]),
        "delete": shard.unlink,
        "facts": lambda: write(facts, facts.read_bytes()[:-3]),
        "extra": lambda: write(shard.with_suffix(".tfrecord.bak"), data),
    }[damage]()
    anomaly = found(dataset)["shards"]
    assert anomaly.severity == "error" and shard.name in str(anomaly) and cause in str(anomaly)


def test_an_edited_schema_is_enforced_and_names_the_sources(convert, raw):
    task, source, options = segmentation(raw)
    dataset = convert(task, source, **options)
    schema = read_schema(dataset.file("schema.pbtxt"))
    next(
        feature for feature in schema.feature if feature.name == "image/height"
    ).int_domain.min = 100
    anomaly = found(dataset, schema=schema)["schema"]
    assert "image/height" in str(anomaly) and "images/5.png (48)" in str(anomaly)


def test_skew_and_drift(convert, raw):
    def images(folder, seeds, darken):
        for seed in seeds:
            save_image(
                raw / folder / "a" / f"{seed}.png",
                (photo(seed, (24, 24)) * darken).astype(np.uint8),
            )

    images("day/train", range(40), 1)
    images("day/val", range(40, 60), 1)
    images("same/train", range(100, 140), 1)
    images("night/train", range(200, 240), 0.4)
    day, same, night = (convert("classification", raw / name) for name in ("day", "same", "night"))
    baseline = read_baseline(day.path, "classification")
    assert found(day) == found(same, baseline=baseline) == {}
    assert any(
        "facts/brightness differs from the baseline" in str(a)
        for a in validate(night, baseline=baseline).verdict.anomalies
    )
    images("day/val", range(40, 60), 0.4)
    assert found(convert("classification", raw / "day"))["skew"].split == "eval"


def pictures(convert, folder, classes, count, darken=1, **options):
    for seed in range(count):
        pixels = (photo(seed, (24, 24)) * darken).astype(np.uint8)
        save_image(folder / classes[seed % len(classes)] / f"{seed}.png", pixels)
    return convert("classification", folder, **{"splits": "train=1", **options})


def test_a_baseline_is_compared_whatever_the_splits_and_classes(convert, raw):
    baseline = read_baseline(pictures(convert, raw / "old", "bc", 40).path, "classification")
    night = pictures(convert, raw / "night", "bc", 40, 0.4, splits="test=1")
    assert found(night, baseline=baseline)["drift"].split == "test"
    assert found(pictures(convert, raw / "more", "bcd", 3), baseline=baseline) == {}
    moved = found(pictures(convert, raw / "moved", "abc", 3), baseline=baseline)
    assert "0 is a and was b, 1 is b and was c" in str(moved["moved_classes"])


def test_no_comparator_in_a_schema_is_ignored(convert, raw):
    old, new = (pictures(convert, raw / str(count), "a", count) for count in (10, 5))
    baseline, schema = read_baseline(old.path, old.task), read_schema(new.file("schema.pbtxt"))
    schema.dataset_constraints.num_examples_drift_comparator.min_fraction_threshold = 0.9
    assert found(old, schema=schema, baseline=baseline) == {}
    assert found(new, schema=schema, baseline=baseline)["drift"].severity == "error"
    brightness = next(each for each in schema.feature if each.name == "facts/brightness")
    brightness.drift_comparator.infinity_norm.threshold = 0.01
    with pytest.raises(tfx_vision.UsageError, match="Use jensen_shannon_divergence"):
        validate(new, schema, baseline)


def test_one_picture_under_two_classes_is_found(convert, raw):
    for name, seed in {"cat/a": 0, "cat/copy": 0, "cat/b": 1, "dog/c": 1, "dog/d": 2}.items():
        save_image(raw / f"{name}.png", photo(seed))
    (offender,) = found(convert("classification", raw, splits="train=1"))[
        "conflicting_labels"
    ].offenders
    assert {offender.source, offender.value.split()[-1]} == {"cat/b.png", "dog/c.png"}


def test_red_and_blue_swapped_since_the_baseline_is_a_warning(convert, raw):
    def tinted(name, tint):
        for seed in range(16):
            save_image(
                raw / name / "ab"[seed % 2] / f"{seed}.png", photo(seed) // 2 + np.uint8(tint)
            )
        return convert("classification", raw / name, splits="train=1")

    baseline = read_baseline(tinted("old", (60, 30, 0)).path, "classification")
    assert "swapped_colours" in found(tinted("swapped", (0, 30, 60)), baseline=baseline)
    assert "swapped_colours" not in found(tinted("paler", (30, 30, 0)), baseline=baseline)


def test_masks_of_one_class_are_a_warning(convert, raw):
    for seed in range(10):
        save_image(raw / "images" / f"{seed}.png", photo(seed))
        mask(raw, 0, f"masks/{seed}.png")
    assert "Every label is 0" in str(
        found(convert("segmentation", raw, splits="train=1"))["one_class"]
    )
    mask(raw, 1, "masks/0.png")
    assert "one_class" not in found(convert("segmentation", raw, splits="train=1"))


def test_an_index_of_the_right_length_can_be_damaged_and_missing_facts_are_named(convert, raw):
    task, source, _ = boxes(raw)
    dataset = convert(task, source, splits="train=1")
    (index,) = Path(dataset.path).glob("index/*/*")
    index.write_bytes(bytes(index.stat().st_size))
    assert found(dataset)["shards"].offenders[0].source == str(index)
    shutil.rmtree(dataset.file("facts"))
    with pytest.raises(tfx_vision.DataError, match="Convert again"):
        read_baseline(dataset.path, task)
