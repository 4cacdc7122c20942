"""Public sample files, which live outside the project."""

from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.support import (
    DATA,
    examples,
    ffmpeg,
    needs_data,
    needs_ffmpeg,
    pixels,
    records,
    triplet_frames,
    write,
)
from tests.test_flow import warp_error
from tfx_vision.conversion.planning import Source, make_plan
from tfx_vision.conversion.tasks.tracking import TrackingConverter
from tfx_vision.layouts.base import Findings
from tfx_vision.schemas.tasks import get_task

pytestmark = needs_data


def plan(task, folder):
    return make_plan(task, [Source(str(folder))], get_task(task).options())


@needs_ffmpeg
def test_every_video_agrees_with_ffmpeg_in_count_order_rotation_and_colour(convert):
    dataset = convert(
        "triplets", DATA / "video", height=128, width=224, quality=100, max_reject_fraction=0
    )
    by_video = {}
    for record in records(dataset):
        by_video.setdefault(record["frames/videoName"].decode(), []).extend(
            record[f"frames/frame{key}"] for key in "0T1"
        )
    assert len(by_video) == 26
    for name, frames in by_video.items():
        scaling = "scale=224:128:flags=area+accurate_rnd+full_chroma_int"
        data = ffmpeg(
            "-i",
            f"file:{DATA / 'video' / name}",
            "-an",
            "-vsync",
            "passthrough",
            "-vf",
            scaling,
            "-f",
            "rawvideo",
            "-pix_fmt",
            "rgb24",
            "-",
        )
        theirs = np.frombuffer(data, np.uint8).reshape(-1, 128, 224, 3)
        assert len(frames) == len(theirs) // 3 * 3, name
        difference = (
            np.array([pixels(data).astype(np.int16) for data in frames]) - theirs[: len(frames)]
        )
        assert np.abs(difference).mean((1, 2, 3)).max() < 6, name
        assert np.abs(difference.mean((0, 1, 2))).max() < 1.5, name


def test_legacy_triplets_come_out_red_on_the_left(convert):
    for frame in triplet_frames(convert("triplets", DATA / "legacy", channel_order="bgr")):
        assert (frame[:, :4].mean((0, 1)).argmax(), frame[:, -4:].mean((0, 1)).argmax()) == (0, 2)


def test_tensorflow_reads_every_image_as_pillow_shows_it(convert):
    dataset = convert("classification", DATA / "images", splits="train=1", max_reject_fraction=0)
    import tensorflow as tf

    for record in records(dataset):
        source = Image.open(DATA / "images" / record["source/id"].decode())
        shown = ImageOps.exif_transpose(source)
        shown.info.pop("transparency", None)
        truth = (
            np.dstack([np.asarray(shown) >> 8] * 3)
            if shown.mode.startswith("I")
            else np.asarray(shown.convert("RGB"))
        )
        read = (
            tf.io.decode_jpeg(record["image/encoded"], 3, dct_method="INTEGER_ACCURATE")
            .numpy()
            .astype(int)
        )
        kept = (
            source.format == "PNG"
            or record["image/encoded"]
            == (DATA / "images" / record["source/id"].decode()).read_bytes()
        )
        assert np.abs(read - truth).mean() <= (0.01 if kept else 3), record["source/id"]


@pytest.mark.parametrize(
    ("folder", "layout", "masks"),
    [
        ("ade20k", "ade20k", "annotations/*/*.png"),
        ("cityscapes", "cityscapes", "gtFine/*/*/*labelIds.png"),
        ("mapillary", "vistas", "v2.0/*.png"),
        ("voc_2007_000129", "pairs", "*.png"),
        ("voc_labelme", "voc", "SegmentationClass/*.png"),
    ],
)
def test_mask_ids_equal_pillows(convert, folder, layout, masks):
    dataset = convert("segmentation", DATA / "segmentation" / folder, max_reject_fraction=0)
    assert dataset.manifest.layout == layout
    for record, path in zip(
        records(dataset), sorted((DATA / "segmentation" / folder).glob(masks)), strict=True
    ):
        truth = pixels(path, None)
        if layout == "cityscapes":
            kept = [7, 8, 11, 12, 13, 17, *range(19, 29), 31, 32, 33]
            truth = np.array([kept.index(i) if i in kept else 255 for i in range(34)])[truth]
        assert (pixels(record["gt/encoded"], None) == truth).all()


@pytest.mark.parametrize("folder", ["sintel", "flyingchairs", "kitti"])
def test_warping_by_the_batchs_flow_aligns_the_frames_after_any_augmentation(convert, folder):
    dataset = convert("flow", DATA / "flow" / folder, max_reject_fraction=0)
    for shape in ({"crop": (300, 400)}, {"size": (200, 500), "crop": (192, 384)}):
        errors = np.array(
            [
                warp_error(e)
                for e in examples(dataset, 8, augment=["usual", "vertical_flip"], **shape)
            ]
        )
        assert (errors[:, 0] < (0.5 if folder == "sintel" else 0.9) * errors[:, 1]).all(), errors


def test_labelled_videos_tiny_flow_and_otb_convert(convert):
    clips = convert(
        "flow", DATA / "video/datasets", height=40, width=60, max_per_video=1, max_reject_fraction=0
    )
    assert (sum(clips.counts.values()), clips.class_names) == (8, ["grid", "hmdb51"])
    assert records(convert("flow", DATA / "flow/tiny"))[0]["motion"] == [
        (DATA / "flow/tiny/00001_flow.flo").read_bytes()[12:]
    ]
    assert convert("tracking", DATA / "tracking/otb", max_reject_fraction=0).counts == {
        "train": 120
    }


def stand_ins(raw, lists, names):
    """Planning reads lists and names only, so empty files can stand in for the media."""
    for path in (DATA / lists).rglob("*.*"):
        write(raw / path.relative_to(DATA / lists), path.read_bytes())
    for name in names:
        write(raw / name, b"")


def lines(pattern):
    return [
        (path, line)
        for path in sorted(DATA.glob(pattern))
        for line in path.read_text().splitlines()
        if line.strip()
    ]


def split_counts(result):
    assert result.found.rejects == []
    return Counter(item.split for item in result.items)


def test_ucf101s_lists(raw):
    stand_ins(
        raw, "lists/ucf101", [line.split()[0] for _, line in lines("lists/ucf101/*list01.txt")]
    )
    result = plan("flow", raw)
    assert split_counts(result) == {"train": 9537, "test": 3783}
    assert (len(result.recipe.labels.names), len({item.group for item in result.items})) == (
        101,
        101 * 25,
    )


def test_hmdb51s_lists(raw):
    stand_ins(
        raw,
        "lists/hmdb51",
        [f"{path.stem[:-12]}/{line.split()[0]}" for path, line in lines("lists/hmdb51/*")],
    )
    result = plan("flow", raw)
    assert (split_counts(result), len(result.recipe.labels.names)) == (
        {"train": 3570, "test": 1530},
        51,
    )


def test_kinetics_lists(raw):
    rows = [line.split(",") for _, line in lines("lists/kinetics/*") if "youtube_id" not in line]
    stand_ins(
        raw, "lists/kinetics", [f"{row[1]}_{int(row[2]):06}_{int(row[3]):06}.mp4" for row in rows]
    )
    result = plan("flow", raw)
    assert (split_counts(result), len(result.recipe.labels.names)) == (
        {"train": 400, "eval": 400},
        400,
    )


def test_vimeo90ks_list(raw):
    stand_ins(
        raw,
        "lists/vimeo90k",
        [f"sequences/{line}/im{n}.png" for _, line in lines("lists/vimeo90k/*") for n in (1, 2, 3)],
    )
    assert split_counts(plan("triplets", raw)) == {"test": 3782}


def targets(result):
    layout = next(each for each in TrackingConverter.layouts if each.name == result.recipe.layout)
    return [target for item in result.items for target in layout.targets(item, Findings())]


def test_tracking_annotations(raw):
    stand_ins(
        raw / "mot",
        "tracking/mot15_annotations",
        [f"TUD-Campus/img1/{n:06}.jpg" for n in range(1, 72)],
    )
    found = targets(plan("tracking", raw / "mot"))
    assert (len(found), len({target.track for target in found}), found[0].box) == (
        359,
        8,
        (398, 181, 121, 229),
    )
    stand_ins(
        raw / "lasot",
        "tracking/lasot_annotations",
        [f"airplane-{s}/img/{n:08}.jpg" for s in (1, 2) for n in range(1, 26)],
    )
    assert len(targets(plan("tracking", raw / "lasot"))) == 50


def test_otbs_sub_ranges_and_vids_validation_list(raw):
    from tfx_vision.layouts.tracking.otb import _ANNOTATED_FRAMES

    rows = [line.split(",") for _, line in lines("lists/otb/*")[1:]]
    official = {row[0].split("/")[0].lower(): range(int(row[2]), int(row[3]) + 1) for row in rows}
    assert _ANNOTATED_FRAMES.items() <= official.items()
    videos = [line.split()[0] for _, line in lines("lists/vid/*")]
    stand_ins(
        raw,
        "lists/vid",
        [
            f"{top}/VID/{video}/000000.{end}"
            for video in videos
            for top, end in (("Data", "JPEG"), ("Annotations", "xml"))
        ],
    )
    assert split_counts(plan("tracking", raw)) == {"eval": 555}
