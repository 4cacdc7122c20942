from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import tfx_vision
from tests.support import (
    batches,
    encoded,
    examples,
    flo,
    ids,
    number_of,
    numbered,
    photo,
    reasons,
    records,
    write,
)
from tfx_vision.media.flow import FlowEstimator
from tfx_vision.media.geometry import resize, resize_flow
from tfx_vision.samples.files import save_image, save_video
from tfx_vision.samples.scenes import Scene


def chairs(raw, vectors, name="00001"):
    for number in (1, 2):
        save_image(
            raw / "data" / f"{name}_img{number}.ppm",
            photo(int(name) * 2 + number, vectors.shape[:2]),
        )
    write(raw / "data" / f"{name}_flow.flo", flo(vectors))
    return raw


def warp_error(example):
    """How far frame 1, pulled back along the flow, is from frame 0; and the same without flow."""
    first, second = example["video"][:2]
    y, x = np.mgrid[: first.shape[0], : first.shape[1]].astype(np.float32)
    u, v = np.moveaxis(example["motion"][0], -1, 0)
    warped = cv2.remap(second, x + u, y + v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    known = example["valid"][0, ..., 0] > 0
    return [np.abs(other - first)[known].mean() for other in (warped, second)]


def test_flow_scales_with_the_pixels_and_mirrors_with_them(convert, raw):
    chairs(raw, np.tile([6.0, 2.0], (40, 60, 1)))
    (stored,) = examples(convert("flow", raw, height=80, width=30))
    assert np.unique(stored["motion"].reshape(-1, 2), axis=0).tolist() == [[3, 4]]
    found = examples(convert("flow", raw), 24, size=(80, 30), augment=["flip", "vertical_flip"])
    vectors = np.unique(np.stack([example["motion"] for example in found]).reshape(-1, 2), axis=0)
    assert vectors.tolist() == [[-3, -4], [-3, 4], [3, -4], [3, 4]]


@pytest.mark.parametrize("size", [(16, 24), (8, 12), (4, 3), (11, 17), (32, 48)])
@pytest.mark.parametrize("layout", ["kitti", "chairs"])
def test_a_lone_valid_vector_is_never_blended_with_invalid_ones(convert, raw, layout, size):
    if layout == "kitti":
        field = np.full((16, 24, 3), (50_000, 9, 0), np.uint16)
        field[7, 9] = 32_992, 32_688, 1
        write(
            raw / "training/flow_occ/000000_10.png",
            cv2.imencode(".png", field[..., ::-1])[1].tobytes(),
        )
        for frame in (10, 11):
            save_image(raw / f"training/image_2/000000_{frame}.png", photo(frame, (16, 24)))
    else:
        field = np.full((16, 24, 2), 1e9)
        field[7, 9] = 3.5, -1.25
        chairs(raw, field)
    at_conversion = convert("flow", raw, height=size[0], width=size[1])
    assert at_conversion.manifest.layout == layout
    (stored,), (read,) = examples(at_conversion), examples(convert("flow", raw), size=size)
    assert (stored["valid"] == read["valid"]).all()
    for example in (stored, read):
        known = example["valid"][..., 0] > 0
        assert 1 <= known.sum() <= 4 and not example["motion"][~known].any()
        np.testing.assert_allclose(
            example["motion"][known],
            [[3.5 * size[1] / 24, -1.25 * size[0] / 16]] * known.sum(),
            rtol=1e-4,
        )


@pytest.mark.parametrize("method", ["dis", "farneback"])
@pytest.mark.parametrize(
    ("source", "stored"),
    [((120, 180), None), ((120, 180), (40, 60)), ((160, 240), (40, 60)), ((40, 60), None)],
)
def test_computed_flow_follows_a_moving_texture(convert, raw, method, source, stored):
    scene = Scene(0, source, shapes=0, pan=(3, 1))
    save_video(raw / "pan" / "a.mp4", [scene.render(time).pixels for time in range(16)])
    size = {"height": stored[0], "width": stored[1]} if stored else {}
    (example,) = examples(convert("flow", raw, flow_method=method, **size))
    truth = np.array([3, 1]) * example["motion"].shape[1] / source[0]
    errors = np.linalg.norm(example["motion"][:, 6:-6, 6:-6] - truth, axis=-1)
    assert errors.mean() < 0.08 * np.linalg.norm(truth)


def test_a_short_video_is_padded_and_masked_as_the_tf1_loader_pads(convert, raw):
    save_video(raw / "real" / "a.mp4", numbered(6, (40, 60))[1:])
    (batch,) = batches(convert("flow", raw), pad_to=(40, 64))
    assert (batch["video"].shape, batch["motion"].shape) == ((1, 16, 40, 64, 3), (1, 15, 40, 64, 2))
    assert [number_of(frame * 255) for frame in batch["video"][0, :5]] == [1, 2, 3, 4, 5]
    assert batch["frame_mask"][0].tolist() == [True] * 5 + [False] * 11
    assert batch["valid"][0, :4, :, :60].all() and batch["valid"].sum() == 4 * 40 * 60
    assert not (
        batch["video"][0, 5:].any()
        or batch["video"][..., 60:, :].any()
        or batch["motion"][0, 4:].any()
    )


def test_the_temporal_window_is_random_in_training_and_first_otherwise(convert, raw):
    save_video(raw / "a" / "a.mp4", numbered(12))
    dataset = convert("flow", raw, clip_length=12)
    whole = examples(dataset, normalize=False)[0]
    starts = set()
    for example in examples(dataset, 60, frames=8, augment="window", normalize=False):
        starts.add(start := number_of(example["video"][0]))
        assert (example["video"] == whole["video"][start : start + 8]).all()
        assert (example["motion"] == whole["motion"][start : start + 7]).all()
    assert starts == set(range(5))
    assert number_of(examples(dataset, frames=8, normalize=False)[0]["video"][0]) == 0


def test_overlapping_clips_share_their_fields(convert, raw):
    save_video(raw / "a" / "a.mp4", numbered(6))
    first, second = records(convert("flow", raw, clip_length=4, window_stride=2))
    assert (first["motion"][2], first["video"][2:]) == (second["motion"][0], second["video"][:2])


def test_ground_truth_is_exact_or_float16(convert, raw):
    vectors = np.random.default_rng(0).normal(0, 9, (12, 20, 2)).astype("<f4")
    chairs(raw, vectors)
    assert records(convert("flow", raw))[0]["motion"] == [vectors.tobytes()]
    half = convert("flow", raw, flow_dtype="float16")
    assert len(records(half)[0]["motion"][0]) == vectors.nbytes // 2
    assert (examples(half)[0]["motion"][0] == vectors.astype("f2")).all()


def test_chairs_splits_and_damaged_flow(convert, raw):
    for name in ("00001", "00002", "00003"):
        chairs(raw, np.ones((8, 8, 2)), name)
    write(raw / "FlyingChairs_train_val.txt", "2\n1\n1\n")
    write(raw / "data" / "00003_flow.flo", flo(np.ones((8, 8, 2)))[:-4])
    dataset = convert("flow", raw)
    assert (ids(dataset, "eval"), ids(dataset, "train")) == (
        ["data/00001_img1.ppm"],
        ["data/00002_img1.ppm"],
    )
    assert "8x8" in reasons(dataset)["00003_flow.flo"]


def test_sintel_keeps_passes_together_and_flow_true_under_augmentation(convert, raw):
    for seed in range(4):
        scene = Scene(seed, (64, 96), pan=(2, -1))
        for time in range(4):
            shot, name = scene.render(time), f"s{seed}/frame_{time + 1:04}"
            for shade, render in enumerate(("clean", "final")):
                save_image(raw / f"training/{render}/{name}.png", shot.pixels >> shade)
            if time < 2:
                write(raw / f"training/flow/{name}.flo", flo(shot.flow))
                write(
                    raw / f"training/invalid/{name}.png",
                    encoded(
                        np.pad(np.zeros((60, 96), np.uint8), ((4, 0), (0, 0)), constant_values=255)
                    ),
                )
    dataset = convert("flow", raw)
    assert sum(dataset.counts.values()) == 16 and dataset.counts["eval"] % 4 == 0
    assert dataset.manifest.counts == {"frames without ground truth left out": 8}
    assert examples(dataset)[0]["valid"][0, :, 0, 0].tolist() == [0] * 4 + [1] * 60
    for example in examples(
        dataset, 20, size=(96, 120), crop=(64, 64), augment=["usual", "vertical_flip"]
    ):
        warped, still = warp_error(example)
        assert warped < 0.5 * still
    assert sum(convert("flow", raw, clip_length=3).counts.values()) == 8


def test_labelled_video_layouts(convert, raw):
    def videos(folder, *names):
        for number, name in enumerate(names):
            save_video(raw / folder / name, numbered(8, (16, 16))[number : number + 2])

    def found(folder):
        dataset = convert("flow", raw / folder, max_reject_fraction=0)
        rows = [
            (split, dataset.class_names[r["label"]])
            for split in dataset.counts
            for r in records(dataset, split)
        ]
        return dataset.manifest.layout, [row for row in rows if row[0] == "test"], len(rows)

    videos("u", "Yo/v_Yo_g08_c01.avi", "HandstandPushups/v_HandStandPushups_g01_c01.avi")
    write(raw / "u/lists/trainlist01.txt", "Yo/v_Yo_g08_c01.avi 2\r\n")
    write(raw / "u/lists/testlist01.txt", "HandstandPushups/v_HandStandPushups_g01_c01.avi\r\n")
    assert found("u") == ("ucf101", [("test", "HandstandPushups")], 2)

    videos("h", "wave/#a[1]&;.avi", "wave/b.avi", "wave/unused.avi")
    write(raw / "h/wave_test_split1.txt", "#a[1]&;.avi 2 \nb.avi 1 \nunused.avi 0 \n")
    assert found("h") == ("hmdb51", [("test", "wave")], 2)

    videos("k", "-3B32lodo2M_000059_000069.mp4", "air/abc_000001_000011.mp4")
    rows = (
        'label,youtube_id,time_start,time_end,split\n"air drumming",-3B32lodo2M,59,69,test\n'
        "a,abc,1,11,train\na,gone,1,11,train"
    )
    write(raw / "k/all.csv", rows)
    assert found("k") == ("kinetics", [("test", "air drumming")], 2)


def test_ground_truth_refuses_options_that_would_falsify_it(convert, raw):
    with pytest.raises(tfx_vision.UsageError, match="frame-step"):
        convert("flow", chairs(raw, np.ones((8, 8, 2))), frame_step=2)


def test_a_small_field_does_not_depend_on_those_computed_before_it():
    def field(seed, stored):
        estimator = FlowEstimator("dis", (240, 320), stored)
        scene = Scene(seed, estimator.size)
        return estimator(*(scene.render(time).pixels[..., 1].copy() for time in (0, 1)))

    with ThreadPoolExecutor(1) as fresh_thread:
        alone = fresh_thread.submit(field, 0, (40, 60)).result()
    for seed, stored in enumerate([(30, 80), (40, 61), (42, 20), (40, 60)], 1):
        field(seed, stored)
        np.testing.assert_array_equal(field(0, (40, 60)), alone)


@pytest.mark.parametrize("source", [(240, 320), (180, 320), (320, 240)])
def test_small_fields_are_as_accurate_as_opencvs_preset(source):
    estimator = FlowEstimator("dis", source, (source[0] // 8, source[1] // 8))
    preset = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    preset.setFinestScale(0)
    ours = theirs = 0
    for seed in range(8):
        frames = [Scene(seed, source).render(time) for time in (0, 1)]
        pair = [resize(cv2.cvtColor(f.pixels, cv2.COLOR_RGB2GRAY), estimator.size) for f in frames]
        truth, _ = resize_flow(frames[0].flow, None, estimator.size)
        ours += np.linalg.norm(estimator(*pair) - truth, axis=-1).sum()
        theirs += np.linalg.norm(preset.calc(*pair, None) - truth, axis=-1).sum()
    assert ours < 1.03 * theirs


def test_kittis_folders_may_include_validation(convert, raw):
    field = cv2.imencode(".png", np.full((8, 8, 3), 32_768, np.uint16))[1].tobytes()
    for number, base in enumerate(("training", "validation")):
        write(raw / base / f"flow_occ/00000{number}_10.png", field)
        for frame in (10, 11):
            name = f"image_2/00000{number}_{frame}.png"
            save_image(raw / base / name, photo(frame + 2 * number, (8, 8)))
    assert ids(convert("flow", raw), "eval") == ["validation/image_2/000001_10.png"]


def test_datasets_with_clips_of_two_lengths_are_read_whole(convert, raw):
    for length in (2, 4):
        save_video(raw / str(length) / f"{length}.mp4", numbered(4))
    datasets = [convert("flow", raw / str(length), clip_length=length) for length in (2, 4)]
    assert [example["frame_mask"].sum() for example in examples(datasets)] == [2, 2, 4]


@pytest.mark.parametrize("size", [(24, 96), (200, 7)])
def test_a_lone_vector_survives_where_one_side_shrinks_and_the_other_grows(size):
    for row, column in np.random.default_rng(0).integers((96, 24), size=(20, 2)):
        valid = np.zeros((96, 24), bool)
        valid[row, column] = True
        assert resize_flow(np.ones((96, 24, 2), np.float32), valid, size)[1].any()
