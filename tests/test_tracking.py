import os
import pickle
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import tfx_vision
from tests.support import batches, encoded, examples, pixels, reasons, records, write
from tfx_vision.conversion.tasks import tracking
from tfx_vision.inputs.decoding import Parsed
from tfx_vision.inputs.tasks.tracking import stretched_view
from tfx_vision.media.crops import Cropper
from tfx_vision.samples.files import save_image
from tfx_vision.schemas.tasks.tracking import TARGET

BOX = x, y, w, h = 50, 30, 40, 20


def frame(box=BOX, size=(100, 160)):
    image = np.full((*size, 3), (20, 60, 100), np.uint8)
    image[box[1] : box[1] + box[3], box[0] : box[0] + box[2]] = 255
    return image


def frames(folder, numbers, pattern="{:04}.jpg"):
    for number in numbers:
        save_image(folder / pattern.format(number), frame())


def extent(image):
    """The white target's centre (y, x) and its height and width."""
    white = (image[..., 0] - 20.0) / 235
    rows, columns = np.nonzero(white > 0.5)
    return [rows.mean(), columns.mean()], [np.ptp(rows) + 1, np.ptp(columns) + 1]


def vid_xml(*tracks):
    edges = {"xmax": x + w - 1, "xmin": x, "ymax": y + h - 1, "ymin": y}
    box = "".join(f"<{name}>{value}</{name}>" for name, value in edges.items())
    objects = [f"<object><trackid>{t}</trackid><bndbox>{box}</bndbox></object>" for t in tracks]
    return f"<annotation>{''.join(objects)}</annotation>"


def write_vid(raw):
    frames(raw / "Data/VID/train/a/v", range(3), "{:06}.JPEG")
    for number, tracks in enumerate([(0,), (), (0,)]):
        write(raw / f"Annotations/VID/train/a/v/{number:06}.xml", vid_xml(*tracks))
    return [0, 2]


def write_got10k(raw):
    frames(raw / "train/s", range(1, 5))
    write(raw / "train/list.txt", "s\n")
    write(raw / "train/s/groundtruth.txt", f"{x}.0,{y},{w},{h}\n" * 4)
    write(raw / "train/s/absence.label", "0\n1\n0\n0\n")
    write(raw / "train/s/cover.label", "8\n8\n0\n3\n")
    return [1, 4]


def write_lasot(raw):
    frames(raw / "cat/cat-1/img", range(1, 5))
    write(raw / "cat/cat-1/groundtruth.txt", f"{x},{y},{w},{h}\n" * 4)
    write(raw / "cat/cat-1/full_occlusion.txt", "0,1,0,0")
    write(raw / "cat/cat-1/out_of_view.txt", "0,0,0,1")
    return [1, 3]


def write_otb(raw):
    frames(raw / "Football1/img", range(73, 77))
    write(raw / "Football1/groundtruth_rect.1.txt", "")
    write(raw / "Football1/groundtruth_rect.2.txt", f"{x + 1}\t{y + 1}\t{w}\t{h}\r\n" * 2)
    return [73, 74]


def write_mot(raw):
    for detector in ("DPM", "SDP"):
        frames(raw / f"train/MOT17-02-{detector}/img1", range(1, 5), "{:06}.jpg")
        rows = [
            f"{n},7,{x + 1},{y + 1},{w},{h},{rest}"
            for n, rest in enumerate(["1,1,1", "0,1,1", "1,1,0", "1,1,0.5"], 1)
        ]
        write(raw / f"train/MOT17-02-{detector}/gt/gt.txt", "\n".join(rows))
    return [1, 4]


@pytest.mark.parametrize("writer", [write_vid, write_got10k, write_lasot, write_otb, write_mot])
def test_each_layout_centres_the_target_at_siamfcs_scale_and_skips_absent_frames(
    convert, raw, writer
):
    kept = writer(raw)
    dataset = convert("tracking", raw, max_reject_fraction=0)
    assert dataset.manifest.layout == writer.__name__.removeprefix("write_")
    assert [record["track/frame"] for record in records(dataset)] == kept
    side = round(np.sqrt((w + 30) * (h + 30)) * 255 / 127)
    centre, size = extent(pixels(records(dataset)[0]["image/encoded"]))
    np.testing.assert_allclose(centre, [127, 127], atol=0.6)
    np.testing.assert_allclose(size, np.array([h, w]) * 255 / side, atol=1.5)


def write_moving_target(raw, names, first_row=1):
    """In MOT's layout. The target is in another place in each frame."""
    rows = []
    for place, name in enumerate(names):
        save_image(raw / "s/img1" / name, frame((10 + 20 * place, y, w, h)))
        rows.append(f"{first_row + place},1,{11 + 20 * place},{y + 1},{w},{h},1,1,1")
    write(raw / "s/gt/gt.txt", "\n".join(rows))


@pytest.mark.parametrize(
    ("names", "first_row", "stored"),
    [
        ([f"frame_{n:06}" for n in range(4)], 1, [0, 1, 2, 3]),
        ([f"frame_{n:06}" for n in range(4)], 0, [0, 1, 2, 3]),
        (["a", "b", "c", "d"], 1, [1, 2, 3, 4]),
        (["0.5", "0.75", "1", "1.25"], 1, [1, 2, 3, 4]),
        (["8_0", "8_1", "9_0", "9_1"], 1, [1, 2, 3, 4]),
        ([f"{1403636579763555584 + n * 50_000_000}" for n in range(4)], 1, [1, 2, 3, 4]),
        ([f"2024010112304512{n:04}" for n in range(4)], 1, [1, 2, 3, 4]),
    ],
    ids=["from 0", "rows from 0 too", "letters", "seconds", "parts", "nanoseconds", "over 64 bits"],
)
def test_a_box_meets_its_own_frame_however_frames_are_named(convert, raw, names, first_row, stored):
    write_moving_target(raw, [f"{name}.png" for name in names], first_row)
    found = records(convert("tracking", raw, max_reject_fraction=0))
    assert [record["track/frame"] for record in found] == stored
    for record in found:
        np.testing.assert_allclose(extent(pixels(record["image/encoded"]))[0], [127, 127], atol=0.6)


def test_a_stray_picture_is_left_out_and_a_second_sequence_is_rejected(convert, raw):
    write_moving_target(raw / "one", [f"f{n}.png" for n in (1, 2, 3)])
    frames(raw / "one/s/img1", [1], "cover{}.jpg")
    write_moving_target(raw / "two", [f"{n}.png" for n in (1, 2, 3)])
    frames(raw / "two/s/img1", [1, 2, 3], "{}.jpg")
    dataset = convert("tracking", raw)
    assert [record["source/id"] for record in records(dataset)] == [
        f"one/s#1#{n}".encode() for n in (1, 2, 3)
    ]
    assert "another sequence than 3.jpg" in reasons(dataset)["1.png"]


def test_frames_too_far_apart_for_any_pair_are_refused(convert, raw):
    frames(raw / "s/img", [0, 1000, 2000])
    write(raw / "s/groundtruth_rect.txt", f"{x},{y},{w},{h}\n" * 3)
    dataset = convert("tracking", raw)
    with pytest.raises(tfx_vision.UsageError, match=r"at least 1000 apart.*max_frame_dist"):
        tfx_vision.input_fn(dataset)
    (batch,) = batches(dataset, 1, batch_size=4, max_frame_dist=1000)
    assert np.diff(batch["frame_nos"]).tolist() == [[1000]] * 4


def test_a_large_target_stays_centred_and_outside_is_the_mean_colour():
    box = (101, 50, 700, 400)
    image = frame(box, (501, 903))
    crop, _ = Cropper(image).crop(box)
    np.testing.assert_allclose(
        extent(np.where(crop[..., :1] > 220, 255, 20))[0], [127, 127], atol=0.6
    )
    np.testing.assert_allclose(crop[0, 0], image.mean((0, 1)), atol=0.5)


# Each pixel holds the position of its own centre, so a crop shows where it was sampled.
POSITIONS = np.dstack([*np.mgrid[:1400, :1400], np.zeros((1400, 1400))]).astype(np.float32) + 0.5


@given(st.floats(650, 750), st.floats(650, 750), st.floats(1, 300), st.floats(1, 300))
def test_a_crop_is_sampled_where_siamfcs_formula_says(row, column, height, width):
    context = (height + width) / 2
    step = round(np.sqrt((height + context) * (width + context)) * 255 / 127) / 255
    crop, size = Cropper(POSITIONS).crop((column - width / 2, row - height / 2, width, height))
    assert crop.shape == (255, 255, 3)
    for sampled, centre, length, stated in zip(
        (crop[:, 9, 0], crop[9, :, 1]), (row, column), (height, width), size, strict=True
    ):
        # OpenCV copies where the zoom leaves the size as it is.
        slack = 0.25 if np.allclose(np.diff(sampled), round(step) or 1, atol=1e-3) else 0.01
        assert sampled[127] == pytest.approx(centre, abs=slack * step + 1e-3)
        np.testing.assert_allclose(sampled, centre + step * np.arange(-127, 128), atol=0.51 * step)
        assert stated == pytest.approx(length * 254 / np.ptp(sampled), rel=0.002)


@pytest.mark.parametrize("size", [(1, 900), (100, 160)])
def test_a_box_far_larger_than_the_frame_gives_the_mean_colour(size):
    crop, _ = Cropper(np.full((*size, 3), (20, 60, 100), np.uint8)).crop((-4e5, -4e5, 9e5, 9e5))
    np.testing.assert_array_equal(crop, np.full((255, 255, 3), (20, 60, 100)))


@pytest.mark.parametrize("box", [(301, 203, 330, 250), (101, 50, 700, 500)])
def test_a_frame_that_shrinks_while_decoding_gives_the_same_crop(convert, raw, box):
    save_image(raw / "s/00000001.jpg", frame(box, (720, 1280)))
    write(raw / "s/groundtruth.txt", ",".join(map(str, box)))
    (record,) = records(convert("tracking", raw, codec="png"))
    context = (box[2] + box[3]) / 2
    zoom = 127 / np.sqrt((box[2] + context) * (box[3] + context))
    centre, size = extent(np.where(pixels(record["image/encoded"]) > 170, 255, 20))
    np.testing.assert_allclose(centre, [127, 127], atol=0.6)
    np.testing.assert_allclose(size, [box[3] * zoom, box[2] * zoom], atol=1.5)
    np.testing.assert_allclose(record[TARGET.key], [box[3] * zoom, box[2] * zoom], atol=0.2)


def test_each_frame_is_decoded_once_for_all_its_objects(convert, raw, monkeypatch):
    frames(raw / "s/img1", range(1, 4))
    write(
        raw / "s/gt/gt.txt",
        "".join(f"{n},{t},{10 * t},9,9,9,1\n" for t in range(5) for n in range(1, 4)),
    )
    loads, load = Counter(), tracking.load_picture
    monkeypatch.setattr(
        tracking,
        "load_picture",
        lambda file, *rest: loads.update([file.path]) or load(file, *rest),
    )
    monkeypatch.setattr("tfx_vision.conversion.driver.require_space", lambda *_: None)
    assert convert("tracking", raw).counts == {"train": 15}
    assert list(loads.values()) == [1, 1, 1]


def test_boxes_that_cannot_be_matched_to_frames_reject_the_sequence(convert, raw):
    write_otb(raw)
    frames(raw / "Other/img", range(1, 4))
    write(raw / "Other/groundtruth_rect.txt", "1,1,9,9\n" * 2)
    assert "2 boxes for 3 frames" in reasons(convert("tracking", raw))["groundtruth_rect.txt"]


@pytest.mark.parametrize("writer", [write_vid, write_mot])
def test_frames_of_another_size_than_their_annotation_states_are_rejected(convert, raw, writer):
    def with_size(height, width):
        numbers = writer(raw)
        size = f"<size><width>{width}</width><height>{height}</height></size>"
        for path in raw.rglob("*.xml"):
            write(path, path.read_text().replace("<annotation>", f"<annotation>{size}"))
        for path in raw.rglob("img1"):
            write(path.with_name("seqinfo.ini"), f"[Sequence]\nimWidth={width}\nimHeight={height}")
        return len(numbers)

    for size in ((100, 160), (0, 0)):
        assert with_size(*size) == len(records(convert("tracking", raw, max_reject_fraction=0)))
    with_size(200, 320)
    with pytest.raises(tfx_vision.DataError, match="is 160x100, but its annotation says 320x200"):
        convert("tracking", raw)


def test_lasots_test_list_is_found_in_the_folder_that_it_unpacks_to(convert, raw):
    write_lasot(raw / "LaSOT")
    write(raw / "LaSOT/testing_set.txt", "cat-1\n")
    assert convert("tracking", raw).counts == {"test": 2}


def test_got10ks_test_sequences_are_never_drawn_for_training(convert, raw):
    write_got10k(raw)
    frames(raw / "test/t", range(1, 3))
    write(raw / "test/t/groundtruth.txt", f"{x},{y},{w},{h}\n")
    assert convert("tracking", raw, splits="train=1").counts == {"train": 2, "test": 1}
    write(raw / "test/t/groundtruth.txt", f"{x},{y},{w},{h}\ndamaged\n")
    assert "not a row of numbers" in reasons(convert("tracking", raw))["groundtruth.txt"]


def test_got10ks_list_finds_sequences_in_the_folders_that_it_unzips_to(convert, raw):
    for folder in ("split_01/a", "split_01/unlisted", "split_02/b"):
        frames(raw / "train" / folder, range(1, 3))
        write(raw / "train" / folder / "groundtruth.txt", f"{x},{y},{w},{h}\n" * 2)
    write(raw / "train/list.txt", "a\nb\n")
    dataset = convert("tracking", raw, splits="train=1", max_reject_fraction=0)
    groups = {record["source/group"] for record in records(dataset)}
    assert groups == {b"train/split_01/a", b"train/split_02/b"}


def test_xml_entities_are_rejected(convert, raw, tmp_path):
    write_vid(raw)
    secret = write(tmp_path / "secret", "0")
    write(
        raw / "Annotations/VID/train/a/v/000001.xml",
        f'<!DOCTYPE a [<!ENTITY e SYSTEM "file://{secret}">]>' + vid_xml("&e;"),
    )
    dataset = convert("tracking", raw)
    assert "entities" in reasons(dataset)["000001.xml"]
    assert dataset.counts == {"train": 2}


def curated(raw, tracks):
    """Crops whose grey level tells their track and whose colour tells them from grey."""
    paths = []
    for track, numbers in enumerate(tracks):
        data = encoded(np.full((255, 255, 3), (40 * track, 100, 200), np.uint8), "JPEG")
        paths.append(
            [str(write(raw / "video" / f"{n:06}.{track:02}.crop.x.jpg", data)) for n in numbers]
        )
    return paths


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_curated_crops_convert_from_their_folder_or_index(convert, raw, protocol):
    paths = [
        [path.replace(str(raw), "data/moved") for path in track]
        for track in curated(raw, [[0, 1], [5]])
    ]
    index = write(
        raw / "imdb.pickle",
        pickle.dumps({"videos": paths, "n_videos": 2, "image_shape": (255, 255, 3)}, protocol),
    )
    found = records(convert("tracking", index))
    assert found == records(convert("tracking", raw))
    assert [(r["track/name"], r["track/frame"]) for r in found] == [
        (b"video#0", 0),
        (b"video#0", 1),
        (b"video#1", 5),
    ]
    assert found[0]["image/encoded"] == (raw / "video/000000.00.crop.x.jpg").read_bytes()


def test_a_pickle_that_names_code_is_refused_and_nothing_runs(convert, raw):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(raw / "ran"),)

    with pytest.raises(tfx_vision.DataError, match=r"imdb\.pickle.*class or function"):
        convert("tracking", write(raw / "imdb.pickle", pickle.dumps({"videos": [MakesAFolder()]})))
    assert not (raw / "ran").exists()


def test_pair_gaps_are_uniform_in_real_frames_and_drawn_anew_each_epoch(convert, raw):
    curated(raw, [range(30), range(4), [9], [0, 1, 2, 40, 41]])
    dataset = convert("tracking", raw)
    drawn = batches(
        dataset, 600, batch_size=4, max_frame_dist=5, preprocessing="none", normalize=False
    )
    assert all(len(set(batch["id"])) == 4 for batch in drawn)
    pairs = {
        track: np.array([b["frame_nos"][b["id"] == f"video#{track}".encode()][0] for b in drawn])
        for track in range(4)
    }
    for track, longest in ((0, 5), (1, 3)):
        shares = np.bincount(np.diff(pairs[track]).ravel()) / 600
        np.testing.assert_allclose(shares, [0] + [1 / longest] * longest, atol=0.06)
    assert set(pairs[0][:, 0]) == set(range(29))
    assert (pairs[2] == 9).all()
    assert set(np.diff(pairs[3]).ravel()) <= {0, 1, 2}


def test_evaluation_pairs_are_the_same_each_time(sample):
    _, dataset = sample("tracking")
    first, second = (
        [e["frame_nos"].tolist() for e in examples(dataset, split="eval", seed=seed, epochs=2)]
        for seed in (0, 5)
    )
    assert first == second and first[: len(first) // 2] == first[len(first) // 2 :]


def test_grey_turns_both_together_a_quarter_of_the_time(convert, raw):
    curated(raw, [range(3)])
    found = examples(convert("tracking", raw), 400, preprocessing="SIAMESE_FC_GRAY")
    grey = np.array(
        [[np.ptp(e[key][60, 60]) == 0 for key in ("exemplar", "instance")] for e in found]
    )
    assert (grey[:, 0] == grey[:, 1]).all()
    assert grey.mean() == pytest.approx(0.25, abs=0.06)
    assert found[np.argmax(grey[:, 0])]["exemplar"][60, 60, 0] == pytest.approx(
        0.587 * 100 + 0.114 * 200, abs=2
    )


def test_stretch_and_jitter_have_siamfcs_ranges_and_shift_says_where_the_target_went(convert, raw):
    save_image(raw / "v" / "000000.00.crop.x.jpg", frame((78, 78, 99, 99), (255, 255)))
    dataset = convert("tracking", raw)
    found = examples(dataset, 200)
    for key, side in (("exemplar", 127), ("instance", 239)):
        centres, sizes = np.array([extent(example[key]) for example in found]).swapaxes(0, 1)
        assert found[0][key].shape == (side, side, 3)
        assert 3.5 <= np.abs(centres - (side - 1) / 2).max() <= 5
        assert [sizes.min(), sizes.max()] == pytest.approx([94, 104], abs=1.1)
    moved = [np.subtract(extent(e["instance"])[0], extent(e["exemplar"])[0]) - 56 for e in found]
    np.testing.assert_allclose([example["shift"] for example in found], moved, atol=1)
    (plain,) = examples(dataset, 1, preprocessing="none")
    whole = pixels(raw / "v" / "000000.00.crop.x.jpg")
    assert (plain["instance"] == whole).all() and (plain["exemplar"] == whole[64:191, 64:191]).all()
    with pytest.raises(tfx_vision.UsageError, match="siamese_fc_color"):
        tfx_vision.input_fn(dataset, preprocessing="siamese")


@pytest.mark.parametrize("stretched", [242, 246, 247, 254, 255, 256, 268])
@pytest.mark.parametrize("corner", [(0, 8), (8, 0), (3, 5)])
def test_one_sampling_step_equals_the_plain_chain(stretched, corner):
    y, x = np.mgrid[:255, :255].astype(np.uint8)
    # Each pixel's red and green are its coordinates, so a level of difference is a pixel of offset.
    data = encoded(np.dstack([y, x, y * 0 + 255]))
    chain = tf.image.resize(pixels(data).astype(np.float32), (stretched, stretched))
    instance = tf.image.crop_to_bounding_box(
        tf.image.resize_with_crop_or_pad(chain, 247, 247), *corner, 239, 239
    )
    record = Parsed({"image/encoded": tf.constant(data)}, (255, 255), ["png"])
    for side in (239, 127):
        view, shift = stretched_view(tf.constant(stretched), corner, side)
        fused = record.image(record["image/encoded"], view).numpy()
        plain = tf.image.resize_with_crop_or_pad(instance, side, side).numpy()
        assert np.abs(fused - plain).max() <= 1.01
        target = np.round(shift.numpy() + (side - 1) / 2).astype(int)
        assert np.abs(plain[target[0], target[1], :2] - 127).max() <= 1.01
