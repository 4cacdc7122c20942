from datetime import datetime, timedelta

import pytest

import tfx_vision
from tests.support import encoded, ids, number_of, numbered, reasons, records, triplet_frames, write
from tfx_vision.samples.files import save_image


def numbers(dataset):
    return [number_of(frame) for frame in triplet_frames(dataset)]


def test_frames_come_in_numeric_order_with_their_bytes_kept(convert, raw):
    for number, frame in enumerate(numbered(10)):
        save_image(raw / "clip" / f"{number + 1}.png", frame)
    dataset = convert("triplets", raw)
    assert dataset.manifest.layout == "frames"
    assert numbers(dataset) == list(range(9))
    assert records(dataset)[0]["frames/frameT"] == (raw / "clip" / "2.png").read_bytes()


def test_no_triplet_spans_a_missing_frame(convert, raw):
    for number, frame in enumerate(numbered(12)):
        if number != 4:
            save_image(raw / f"{number:03}.png", frame)
    assert numbers(convert("triplets", raw)) == [0, 1, 2, 5, 6, 7, 8, 9, 10]


def test_two_sequences_in_one_folder_stay_apart(convert, raw):
    frames = numbered(8)
    for number in range(4):
        save_image(raw / f"left_{number}.png", frames[number])
        save_image(raw / f"right_{number}.png", frames[4 + number])
    save_image(raw / "cover.png", frames[7])
    assert numbers(convert("triplets", raw)) == [0, 1, 2, 4, 5, 6]


def clock(seconds, form):
    return (datetime(2023, 12, 31, 23, 59, 58) + timedelta(seconds=seconds)).strftime(form)


# Each gives the name of frame n of a video.
NAMINGS = {
    "unpadded": lambda n: f"f{n + 7}.png",
    "before a constant": lambda n: f"f{n}_1080p.png",
    "after a dot": lambda n: f"shot1.{3 * n}.png",
    "seconds": lambda n: f"t{n / 4:g}.png",
    "a jittering Unix time": lambda n: f"{1305031102.875 + n / 30 + n % 3 / 1000:.6f}.png",
    "ROS": lambda n: f"{1403636579 + n // 4}_{n % 4 * 250_000_000:09}.png",
    "a clock": lambda n: clock(n, "%Y-%m-%d_%H-%M-%S.png"),
    "a compact clock": lambda n: clock(n, "IMG_%Y%m%d_%H%M%S.png"),
    "a clock with a fraction": lambda n: clock(n / 2, "%Y-%m-%d at %H.%M.%S.%f.png"),
    "twenty digits": lambda n: clock(n / 2, "%Y%m%d%H%M%S%f.png"),
    "a count and a time": lambda n: f"{n}_{1403636579000 + 33 * n}.png",
}


@pytest.mark.parametrize("naming", NAMINGS)
def test_frames_are_in_order_and_gaps_are_seen_however_they_are_named(convert, raw, naming):
    for number, frame in enumerate(numbered(14)):
        if number != 7:
            save_image(raw / NAMINGS[naming](number), frame)
    assert numbers(convert("triplets", raw)) == [0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13]


@pytest.mark.parametrize(
    "name",
    [
        "{n:04}_cam{s}.png",
        "cam{s}_{n}.png",
        "aachen_{s:06}_{n:06}_leftImg8bit.png",
        "shot{s}.{n:04}.png",
        "VID_20240101_12000{s}_{n:03}.png",
        "{n}.{suffix}",
    ],
)
def test_no_triplet_mixes_two_sequences(convert, raw, name):
    for place, frame in enumerate(numbered(8)):
        sequence, number = divmod(place, 4)
        save_image(raw / name.format(s=sequence, n=number, suffix=["bmp", "png"][sequence]), frame)
    assert sorted(numbers(convert("triplets", raw))) == [0, 1, 2, 4, 5, 6]


def test_two_pictures_of_one_frame_reject_their_sequence_alone(convert, raw):
    for number, frame in enumerate(numbered(3)):
        save_image(raw / f"good{number}.png", frame)
        for copy in "ab":
            save_image(raw / f"f{number}_png.rf.{copy}.png", frame)
    dataset = convert("triplets", raw)
    assert numbers(dataset) == [0, 1, 2]
    assert "same frame number as f0_png.rf.a.png" in reasons(dataset)["f0_png.rf.b.png"]


def test_a_record_has_one_codec_and_size(convert, raw):
    frames = numbered(3)
    save_image(raw / "1.jpg", frames[0])
    save_image(raw / "2.png", frames[1])
    save_image(raw / "3.jpg", frames[2].repeat(2, 0))
    dataset = convert("triplets", raw)
    assert records(dataset)[0]["frames/frameT"].startswith(b"\xff\xd8")
    assert {frame.shape for frame in triplet_frames(dataset)} == {(48, 64, 3)}


def test_a_damaged_frame_is_named(convert, raw):
    for number, frame in enumerate(numbered(9)):
        write(raw / f"{number}.png", encoded(frame)[: 200 if number == 4 else None])
    dataset = convert("triplets", raw)
    assert numbers(dataset) == [0, 1, 2]
    assert "partial" in reasons(dataset)["4.png"]


def test_vimeo90k_follows_its_lists(convert, raw):
    frames = numbered(30)
    names = ["00001/0001", "00001/0002", "00002/0001", "00003/0001", "00004/0009"]
    for place, name in enumerate(names):
        for number in range(3):
            save_image(raw / "sequences" / name / f"im{number + 1}.png", frames[3 * place + number])
    write(raw / "tri_trainlist.txt", "\r\n".join([*names[:3], "00009/0009"]))
    write(raw / "tri_testlist.txt", f"{names[3]}\n\n")
    dataset = convert("triplets", raw)
    assert ids(dataset, "test") == ["00003/0001#0"]
    assert sorted([ids(dataset, "train"), ids(dataset, "eval")]) == [
        ["00001/0001#0", "00001/0002#0"],
        ["00002/0001#0"],
    ]
    assert [(reject.line, "00009/0009" in reject.reason) for reject in dataset.rejects()] == [
        (4, True)
    ]


def test_an_unknown_folder_lists_the_layouts(convert, raw):
    write(raw / "notes.txt", "hello")
    with pytest.raises(tfx_vision.UsageError, match=r"(?s)matches no layout.*videos:.*frames:"):
        convert("triplets", raw)
