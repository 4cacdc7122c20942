"""What stays in one split, for clips that are files or folders of frames."""

import pytest

import tfx_vision
from tests.support import ids, photo, records, write
from tfx_vision.samples.files import save_image, save_video


def save_clip(path, seed):
    frames = [photo(3 * seed + number, (16, 16)) for number in range(3)]
    if path.suffix in (".mp4", ".avi"):
        save_video(path, frames)
    else:
        for number, frame in enumerate(frames):
            save_image(path / f"{number}.png", frame)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("train_sharp/00{}", "train_blur/00{}"),
        ("train_sharp/00{}", "train_sharp_bicubic/X4/00{}"),
        ("left/scene{}.mp4", "right/scene{}.mp4"),
        ("scene{}_cam1.mp4", "scene{}_cam2.mp4"),
        ("2024-05-01_12-3{}-00-front.mp4", "2024-05-01_12-3{}-00-left_repeater.mp4"),
        ("20240501_12300{}_NF.mp4", "20240501_12300{}_NR.mp4"),
        ("talk{}_part1.mp4", "talk{}_part2.mp4"),
        ("IMG_400{}.mp4", "IMG_E400{}.mp4"),
        ("talk{}.mp4", "talk{} - Trim.mp4"),
        ("talk{}.mp4", "talk{}-00.00.05.000-00.01.10.500-seg2.mp4"),
        ("480p/scene{}", "1080p/scene{}"),
        ("Archery/v_Archery_g0{}_c01", "Archery/v_Archery_g0{}_c02"),
        ("train/Archery/v_Archery_g0{}_c01.avi", "val/Archery/v_Archery_g0{}_c02.avi"),
        ("train/talk{}-Scene-001.mp4", "val/talk{}-Scene-002.mp4"),
        ("run/Film{}_run_u_nm_np1_ba_goo_0.avi", "sit/Film{}_sit_f_cm_np2_le_med_1.avi"),
    ],
)
def test_clips_of_one_recording_are_drawn_together(convert, raw, first, second):
    recording = {}
    for number in range(3):
        for place, name in enumerate((first.format(number), second.format(number))):
            save_clip(raw / name, 2 * number + place)
            recording[name] = number
    dataset = convert("triplets", raw, splits="train=1,eval=1", max_reject_fraction=0)
    pairs = {
        (recording[record["frames/videoName"].decode()], record["source/group"])
        for record in records(dataset)
    }
    assert len(records(dataset)) == 6 and len(pairs) == len({group for _, group in pairs}) == 3


@pytest.mark.parametrize(
    "name", ["footage/camera_{}.mp4", "bent/part_{}.mp4", "front_drive_24011{}_103000"]
)
def test_unrelated_clips_stay_apart(convert, raw, name):
    for number in range(4):
        save_clip(raw / name.format(number), number)
    save_clip((raw / name).with_stem("lobby"), 4)
    assert len({record["source/group"] for record in records(convert("triplets", raw))}) == 5


def test_given_splits_that_share_a_recording_are_reported(convert, raw):
    for number, split in enumerate(("train", "val")):
        save_clip(raw / split / "Archery" / f"v_Archery_g01_c0{number}.avi", number)
    notes = convert("flow", raw, clip_length=2).manifest.notes
    assert any("share 1 groups, such as v_Archery_g01" in note for note in notes)


def test_sintels_masks_are_not_frames(convert, raw):
    for number, kind in enumerate(("clean", "occlusions", "flow_viz")):
        save_clip(raw / "training" / kind / "alley", number)
    assert ids(convert("triplets", raw)) == ["training/clean/alley#0"]


def test_kinetics_tables_give_their_split_by_name(convert, raw):
    for number, split in enumerate(("train", "val")):
        video = f"{number}" * 11
        save_clip(raw / f"{video}_000000_000010.mp4", number)
        write(raw / f"k400_{split}.csv", f"label,youtube_id,time_start,time_end\nrun,{video},0,10")
    assert ids(convert("flow", raw), "eval") == ["11111111111_000000_000010.mp4#0"]


@pytest.mark.parametrize(
    ("clip", "listing"),
    [("v_Run_g01_c01.avi", "trainlist01.txt"), ("a_u_nm_np1_ba_goo_0.avi", "run_test_split1.txt")],
)
def test_a_fold_without_lists_is_refused(convert, raw, clip, listing):
    save_clip(raw / "run" / clip, 0)
    write(raw / listing, f"{clip} 1")
    with pytest.raises(tfx_vision.UsageError, match="none for fold 2"):
        convert("flow", raw, fold=2)


@pytest.mark.parametrize("name", ["fall/take{}_cam{}.mp4", "biking/v_biking_0{}_0{}.mp4"])
def test_flow_keeps_a_recording_s_clips_together(convert, raw, name):
    for number in range(6):
        save_clip(raw / name.format(*divmod(number, 2)), number)
    found = [r["source/group"] for r in records(convert("flow", raw, clip_length=3))]
    assert found[::2] == found[1::2] and len(set(found)) == 3


@pytest.mark.parametrize(
    ("name", "sequences", "count"),
    [("video{0}_frame", 6, 6), ("cam{2}_take{1}_", 6, 1), ("video{0}_frame", 2, 1)],
)
def test_many_sequences_in_one_folder_are_drawn_apart(convert, raw, name, sequences, count):
    for number in range(3 * sequences):
        sequence, frame = divmod(number, 3)
        stem = name.format(sequence, *divmod(sequence, 2))
        save_image(raw / "frames" / f"{stem}{frame}.png", photo(number, (16, 16)))
    found = [record["source/group"] for record in records(convert("triplets", raw))]
    assert (len(found), len(set(found))) == (sequences, count)


def save_tracks(folder, seed, track=1):
    save_clip(folder / "img1", seed)
    write(folder / "gt/gt.txt", "\n".join(f"{n},{track},4,4,6,6,1,1,1" for n in range(3)))


@pytest.mark.parametrize("names", [("GX01010{}", "GX02010{}"), ("scene{}_left", "scene{}_right")])
def test_tracking_keeps_a_recording_s_sequences_together(convert, raw, names):
    for number in range(6):
        save_tracks(raw / names[number % 2].format(number // 2), number)
    found = {
        r["source/id"].split(b"#")[0]: r["source/group"] for r in records(convert("tracking", raw))
    }
    first, second = ([found[name.format(n).encode()] for n in range(3)] for name in names)
    assert first == second and len(set(first)) == 3


@pytest.mark.parametrize("line", ["take.2", "take.2/img1/0.png"])
def test_tracking_follows_lists(convert, raw, line):
    for number in range(3):
        save_tracks(raw / f"take.{number}", number)
    write(raw / "val.txt", line)
    dataset = convert("tracking", raw, max_reject_fraction=0)
    assert {name.split("#")[0] for name in ids(dataset, "eval")} == {"take.2"}


def test_boxes_in_no_track_and_tracks_without_frames_are_rejected(convert, raw):
    save_tracks(raw / "linked", 0)
    save_tracks(raw / "loose", 1, track=-1)
    write(raw / "bare/gt/gt.txt", "1,1,4,4,6,6,1,1,1")
    dataset = convert("tracking", raw)
    assert {name.split("#")[0] for name in ids(dataset)} == {"linked"}
    causes = sorted(reject.reason[:14] for reject in dataset.rejects())
    assert causes == ["has no img1 fo", *["has the id -1,"] * 3]


def test_a_camcorder_s_files_are_videos(convert, raw):
    for seed, name in enumerate(("a.MOD", "b.TOD", "c.m2t")):
        save_clip(raw / "clip.mp4", seed)
        (raw / "clip.mp4").rename(raw / name)
    assert ids(convert("triplets", raw)) == ["a.MOD#0", "b.TOD#0", "c.m2t#0"]
