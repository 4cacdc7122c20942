import os
import shutil
import threading

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfx_vision
from tests.support import (
    contents,
    ffmpeg,
    needs_ffmpeg,
    number_of,
    numbered,
    photo,
    reasons,
    records,
    save_yuv,
    triplet_frames,
    write,
)
from tfx_vision.conversion.windows import Windows
from tfx_vision.samples.files import save_video
from tfx_vision.samples.scenes import Scene
from tfx_vision.schemas.options import VideoOptions

H264 = ("-c:v", "libx264", "-crf", 10, "-pix_fmt", "yuv420p")
BT601, BT709, BT2020 = (6, 0.299, 0.114), (1, 0.2126, 0.0722), (9, 0.2627, 0.0593)


def code_values(rgb, matrix, full, bits):
    _, kr, kb = matrix
    luma = kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2]
    chroma = [(rgb[2] - luma) / (2 - 2 * kb), (rgb[0] - luma) / (2 - 2 * kr)]
    top, step = 2**bits - 1, 2 ** (bits - 8)
    if full:
        return [round(luma * top), *(min(top, round(c * top + 128 * step)) for c in chroma)]
    return [round((16 + 219 * luma) * step), *(round((128 + 224 * c) * step) for c in chroma)]


def numbers(dataset, name=None):
    return [number_of(frame) for frame in triplet_frames(dataset, name)]


@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("matrix", [BT601, BT709])
def test_colours_survive_every_matrix_range_and_depth(convert, raw, matrix, full, bits):
    colours = {"red.mp4": (255, 0, 0), "muted.mp4": (60, 170, 120)}
    for name, rgb in colours.items():
        yuv = code_values(np.divide(rgb, 255), matrix, full, bits)
        save_yuv(raw / name, yuv, bits, colorspace=matrix[0], color_range=1 + full)
    # The larger size goes straight from the video's planes to JPEG's.
    for side in (32, 160):
        dataset = convert("triplets", raw, height=side, width=side, splits="train=1")
        for name, rgb in colours.items():
            assert np.abs(triplet_frames(dataset, name)[0] - rgb).max() <= 4
        np.testing.assert_allclose(dataset.mean, np.mean(list(colours.values()), 0), atol=2)


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


@pytest.mark.parametrize(
    ("transfer", "signal", "low", "high"),
    [
        # ITU-R BT.2408: an 18% grey card is 38% in both, and paper white is 58% PQ or 75% HLG.
        (16, (0.38,) * 3, (95,) * 3, (125,) * 3),
        (18, (0.38,) * 3, (95,) * 3, (125,) * 3),
        (16, (0.58,) * 3, (230,) * 3, (255,) * 3),
        (18, (0.75,) * 3, (230,) * 3, (255,) * 3),
        # sRGB's red at paper white, in BT.2020's primaries.
        (16, pq(203 * np.array([0.6274, 0.0691, 0.0164])), (230, 0, 0), (255, 20, 20)),
    ],
)
def test_hdr_maps_to_ordinary_srgb(convert, raw, transfer, signal, low, high):
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer, "color_range": 1}
    save_yuv(raw / "hdr.mp4", code_values(signal, BT2020, False, 10), 10, **tags)
    colour = triplet_frames(convert("triplets", raw))[0][16, 16]
    assert (low <= colour).all() and (colour <= high).all(), colour


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_frames_are_upright(convert, raw, degrees, mirrored):
    frame = np.zeros((128, 192, 3), np.uint8)
    frame[:64, :64, 0] = 255
    with av.open(str(raw / "phone.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, width=192, height=128)
        stream.set_display_rotation(degrees, hflip=mirrored)
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    shown = np.rot90(frame, degrees // 90)
    shown = shown[:, ::-1] if mirrored else shown
    stored = triplet_frames(convert("triplets", raw))[0]
    assert stored.shape == shown.shape
    assert np.abs(stored - shown).mean() < 4


@needs_ffmpeg
def test_non_square_pixels_take_the_displayed_shape(convert, raw):
    ffmpeg("-vf", "setsar=2", *H264, raw / "wide.mp4", frames=numbered(3))
    assert records(convert("triplets", raw))[0]["image/shape"] == [48, 128, 3]


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("b-frames.mp4", (*H264, "-bf", 3, "-x264-params", "b-adapt=0")),
        ("variable.mkv", (*H264, "-vf", "setpts=(N+N*N/4)/25/TB", "-vsync", "passthrough")),
        ("no-count.webm", ("-c:v", "libvpx", "-b:v", "2M", "-live", 1)),
        ("no-container.h264", H264),
        ("transport.ts", H264),
        ("b-frames.avi", ("-c:v", "mpeg4", "-q:v", 2, "-bf", 2)),
        ("rgb.mov", ("-c:v", "png")),
        ("packed.avi", ("-c:v", "rawvideo", "-pix_fmt", "yuyv422")),
        ("grey.mkv", ("-c:v", "ffv1", "-pix_fmt", "gray")),
    ],
)
def test_every_frame_comes_once_in_display_order(convert, raw, name, arguments):
    ffmpeg(*arguments, raw / name, frames=numbered(30))
    dataset = convert("triplets", raw)
    assert numbers(dataset) == list(range(30))
    assert [n for record in records(dataset) for n in record["frames/frameNos"]] == list(range(30))
    assert dataset.rejects() == []


@needs_ffmpeg
@pytest.mark.parametrize("claimed", [7, 31, 500])
def test_a_wrong_frame_count_in_the_header_is_ignored(convert, raw, claimed):
    ffmpeg("-c:v", "mpeg4", "-q:v", 2, raw / "a.avi", frames=numbered(30))
    data = bytearray((raw / "a.avi").read_bytes())
    for offset in (data.index(b"avih") + 24, data.index(b"strh") + 40):
        data[offset : offset + 4] = claimed.to_bytes(4, "little")
    write(raw / "a.avi", bytes(data))
    dataset = convert("triplets", raw)
    assert (numbers(dataset), dataset.rejects()) == (list(range(30)), [])


@needs_ffmpeg
def test_the_main_video_stream_is_read_at_one_size(convert, raw, tmp_path):
    main, frames = tmp_path / "main.mp4", numbered(6)
    ffmpeg(*H264, main, frames=frames)
    ffmpeg("-frames:v", 1, tmp_path / "cover.png", frames=photo(1, (200, 200))[None])
    sound, small = ("-f", "lavfi", "-i", "sine=d=2"), ("-f", "lavfi", "-i", "testsrc=s=32x24:d=1")
    both = ("-i", main, "-map", 0, "-map", 1)
    ffmpeg(*sound, *both, "-c:v", "copy", raw / "audio-first.mp4")
    ffmpeg(*small, *both, *H264, raw / "two-streams.mkv")
    ffmpeg(
        "-i",
        tmp_path / "cover.png",
        *both,
        "-c",
        "copy",
        "-disposition:v:0",
        "attached_pic",
        raw / "cover.mp4",
    )
    ffmpeg("-c:v", "libx264", "-pix_fmt", "yuv444p", raw / "odd.mp4", frames=numbered(6, (47, 63)))
    halves = [
        ffmpeg("-s", size, *H264, "-f", "h264", "-", frames=part)
        for size, part in (("64x48", frames[:4]), ("128x96", frames[4:]))
    ]
    write(raw / "growing.h264", b"".join(halves))
    dataset = convert("triplets", raw)
    assert dataset.rejects() == []
    for path in raw.iterdir():
        assert numbers(dataset, path.name) == list(range(6)), path.name
        shapes = {frame.shape for frame in triplet_frames(dataset, path.name)}
        assert shapes == {(47, 63, 3) if path.name == "odd.mp4" else (48, 64, 3)}


def test_unusable_files_are_rejected_and_the_others_unharmed(convert, raw):
    whole = save_video(raw / "good.mp4", numbered(30)).read_bytes()
    write(raw / "empty.mp4", b"")
    write(raw / "half.mp4", whole[: len(whole) // 2])
    save_video(raw / "short.mp4", numbered(2))
    (raw / "dangling.mp4").symlink_to(raw / "nowhere")
    dataset = convert("triplets", raw)
    assert numbers(dataset) == list(range(30))
    found = reasons(dataset)
    assert set(found) == {"empty.mp4", "half.mp4", "short.mp4", "dangling.mp4"}
    assert "empty" in found["empty.mp4"] and "too few frames" in found["short.mp4"]
    assert "cut short" in found["half.mp4"]


@needs_ffmpeg
@pytest.mark.parametrize("damage", ["cut", "zeroed"])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_frames_before_damage_are_kept_and_none_after(convert, raw, name, damage):
    frames = numbered(30, (96, 128))
    frames[:, :, 64:] = [photo(seed, (96, 64)) for seed in range(30)]
    codec = ("-c:v", "mpeg4", "-q:v", 2) if name == "a.avi" else (*H264, "-g", 6)
    ffmpeg(*codec, "-movflags", "faststart", raw / name, frames=frames)
    data = (raw / name).read_bytes()
    middle = len(data) // 2
    write(
        raw / name, data[:middle] + (b"" if damage == "cut" else bytes(600) + data[middle + 600 :])
    )
    dataset = convert("triplets", raw, workers=1)
    kept = triplet_frames(dataset)
    assert 9 <= len(kept) <= 15
    assert all(np.abs(ours - true).mean() < 6 for ours, true in zip(kept, frames, strict=False))
    (reject,) = dataset.rejects()
    assert reject.partial and "partial" in reject.reason
    assert contents(convert("triplets", raw, workers=4)) == contents(dataset)


def test_awkward_names_are_distinct_sources(convert, raw):
    names = [
        "clip é 猫.MP4",
        "a[1].mp4",
        "100%d.mp4",
        "-x.mp4",
        "a.1.mp4",
        "a.2.mp4",
        "x/a.mp4",
        "y/a.mp4",
    ]
    for number, name in enumerate(names):
        save_video(raw / name, numbered(12)[number : number + 3])
    dataset = convert("triplets", raw)
    assert len({record["source/group"] for record in records(dataset)}) == 8
    assert [numbers(dataset, name)[0] for name in names] == list(range(8))


def test_a_name_that_is_not_utf8_is_rejected(convert, raw):
    shutil.copy(save_video(raw / "a.mp4", numbered(3)), raw / os.fsdecode(b"caf\xe9.mp4"))
    assert "UTF-8" in convert("triplets", raw).rejects()[0].reason


def test_clutter_is_ignored_and_links_are_followed_once(convert, raw, tmp_path):
    save_video(raw / "real" / "a.mp4", numbered(3))
    save_video(tmp_path / "elsewhere" / "b.mp4", numbered(6)[3:])
    for name in (
        ".DS_Store",
        "._a.mp4",
        "Thumbs.db",
        "notes.txt",
        "__MACOSX/a.mp4",
        "GX010001.LRV",
    ):
        write(raw / name, b"clutter")
    (raw / "linked").symlink_to(tmp_path / "elsewhere")
    (raw / "again").symlink_to(raw / "real")
    (raw / "real" / "loop").symlink_to(raw)
    dataset = convert("triplets", raw)
    assert [record["frames/videoName"] for record in records(dataset)] == [
        b"linked/b.mp4",
        b"real/a.mp4",
    ]
    assert dataset.rejects() == []


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile 'target.ts'\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_rejected_and_its_target_never_opened(
    convert, raw, tmp_path, monkeypatch, playlist
):
    # Opening a pipe to read would block until a writer came, and would let this one in.
    os.mkfifo(target := tmp_path / "target.ts")
    opened = threading.Event()

    def wait_for_reader():
        open(target, "wb").close()
        opened.set()

    threading.Thread(target=wait_for_reader, daemon=True).start()
    monkeypatch.chdir(tmp_path)
    (raw / "target.ts").symlink_to(target)
    write(raw / "list.mp4", playlist.format(target))
    save_video(raw / "good.mp4", numbered(3))
    assert set(reasons(convert("triplets", raw))) == {"list.mp4"}
    assert not opened.is_set()
    target.read_bytes()


def test_frame_step_stride_between_and_limit(convert, raw):
    save_video(raw / "a.mp4", numbered(30))

    def windows(**options):
        return [
            record["frames/frameNos"] for record in records(convert("triplets", raw, **options))
        ]

    assert windows(frame_step=5) == [[0, 5, 10], [15, 20, 25]]
    assert windows(window_stride=1, max_per_video=2) == [[0, 1, 2], [1, 2, 3]]
    assert windows(window_stride=12, between=2) == [
        [0, 1, 2, 3],
        [12, 13, 14, 15],
        [24, 25, 26, 27],
    ]
    assert windows(fps=5) == [[0, 5, 10], [15, 20, 25]]
    assert windows(fps=1000) == windows()


@given(st.integers(0, 60), st.integers(2, 6), st.integers(1, 4), st.none() | st.integers(1, 9))
def test_windows_equal_plain_slicing(count, length, step, stride):
    cutter = Windows(length, VideoOptions(frame_step=step, window_stride=stride))
    kept = list(range(count))[::step]
    expected = [
        kept[start : start + length] for start in range(0, len(kept) - length + 1, stride or length)
    ]
    assert list(cutter.cut(cutter.wanted(range(count)))) == expected
    assert cutter.count(count) == len(expected)


@pytest.mark.parametrize(
    ("fit", "lit"), [("stretch", (32, 8)), ("crop", (32, 0)), ("pad", (16, 8))]
)
def test_fit(convert, raw, fit, lit):
    frames = np.zeros((3, 64, 128, 3), np.uint8)
    frames[:, :, :32] = 255
    save_video(raw / "a.mp4", frames)
    frame = triplet_frames(convert("triplets", raw, height=32, width=32, fit=fit, codec="png"))[0]
    assert frame.shape == (32, 32, 3)
    assert (frame[..., 0] > 128).sum() == lit[0] * lit[1]


def test_max_side_only_shrinks(convert, raw):
    save_video(raw / "a.mp4", numbered(3))
    shapes = [
        records(convert("triplets", raw, max_side=side))[0]["image/shape"] for side in (32, 500)
    ]
    assert shapes == [[24, 32, 3], [48, 64, 3]]


def test_static_and_cut_triplets_can_be_dropped(convert, raw):
    first, second = Scene(1, (64, 96)), Scene(2, (64, 96))
    moments = [
        (first, 0),
        (first, 1),
        (first, 2),
        *[(first, 3)] * 3,
        (first, 4),
        (second, 0),
        (second, 1),
    ]
    save_video(raw / "a.mp4", [scene.render(time).pixels for scene, time in moments])
    for option, starts in (("drop_static", [0, 6]), ("drop_cuts", [0, 3])):
        assert [
            r["frames/frameNos"][0] for r in records(convert("triplets", raw, **{option: True}))
        ] == starts


def test_too_many_rejects_fail_with_the_list_and_no_dataset(raw, tmp_path):
    save_video(raw / "good.mp4", numbered(3))
    write(raw / "bad.mp4", b"not a video")
    with pytest.raises(
        tfx_vision.DataError, match=r"(?s)1 of 2 items.*bad\.mp4.*max-reject-fraction"
    ):
        tfx_vision.convert("triplets", raw, tmp_path / "out")
    assert "bad.mp4" in (tmp_path / "out" / "rejects.jsonl").read_text()
    assert not (tmp_path / "out" / "manifest.json").exists()


@pytest.mark.pipeline
def test_tags_that_are_not_utf8_do_no_harm(convert, raw):
    data = save_video(raw / "a.mp4", numbered(3)).read_bytes()
    write(
        raw / "a.mp4",
        data.replace(b"Lavf", b"\xe9\xff\xe9\xff").replace(b"VideoHandler", b"Vid\xe9oHandler"),
    )
    assert numbers(convert("triplets", raw)) == [0, 1, 2]


def test_grey_stays_grey_when_it_is_resized(convert, raw):
    save_yuv(raw / "grey.mp4", (126, 128, 128))
    assert (triplet_frames(convert("triplets", raw, height=160, width=160))[0] == 128).all()
