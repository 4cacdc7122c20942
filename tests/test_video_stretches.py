"""A long video decoded in stretches, on several threads, gives what one thread gives."""

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ffmpeg, needs_ffmpeg, number_of, numbered, pixels, write
from tfx_vision.conversion.video_frames import stored_frames
from tfx_vision.conversion.windows import Windows
from tfx_vision.errors import BadItem
from tfx_vision.schemas.options import VideoOptions

pytestmark = needs_ffmpeg

FRAMES = numbered(100)
H264 = ("-c:v", "libx264", "-pix_fmt", "yuv420p", "-crf", 10, "-sc_threshold", 0, "-g", 25)


@pytest.fixture(autouse=True, scope="module")
def every_video_is_long():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tfx_vision.conversion.video_frames._LEAST_FRAMES_PER_THREAD", 0)
        yield


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("stretches") / "whole.mp4"
    ffmpeg(*H264, "-movflags", "faststart", path, frames=FRAMES)
    return path


def stored(path, threads, **given_options):
    """Each frame's number and JPEG, and then any fault."""
    options, found = VideoOptions(**given_options), []
    try:
        for number, frame in stored_frames(str(path), Windows(3, options), options, threads):
            found.append((number, frame.data))
    except BadItem as fault:
        found.append(str(fault))
    return found


def in_stretches_alone(path, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(Windows, "wanted_in_video")
        return stored(path, 3, **options)


@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        ({}, range(100)),
        ({"fps": 5}, range(0, 100, 5)),
        ({"frame_step": 60}, [0, 60]),
        ({"window_stride": 48}, [0, 1, 2, 48, 49, 50, 96, 97, 98]),
    ],
)
def test_the_wanted_frames_come_in_order_under_their_numbers(whole, options, numbers):
    found = in_stretches_alone(whole, **options)
    assert [(n, number_of(pixels(data))) for n, data in found] == [(n, n % 32) for n in numbers]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("edit-list.mp4", ("-ss", 0.3), ()),
        ("turned.mov", (), ("-metadata:s:v", "rotate=90")),
        ("colour-in-the-container.mkv", (), ("-colorspace", "bt709", "-color_range", "pc")),
        ("stream.flv", (), ()),
    ],
)
def test_what_the_container_says_holds_in_every_stretch(whole, raw, name, before, after):
    ffmpeg(*before, "-i", whole, "-c", "copy", *after, raw / name)
    assert in_stretches_alone(raw / name, fps=10) == stored(raw / name, 1, fps=10)


@pytest.mark.parametrize("settings", ["open-gop=1:b-adapt=0", "intra-refresh=1"])
def test_a_keyframe_that_depends_on_earlier_frames_starts_no_stretch(raw, settings):
    ffmpeg(*H264, "-x264-params", settings, raw / "a.mp4", frames=FRAMES)
    assert in_stretches_alone(raw / "a.mp4") == stored(raw / "a.mp4", 1)


def test_parameters_that_change_midway_end_the_stretches_and_lose_no_frame(raw):
    parts = [
        ffmpeg(*H264, *settings, "-f", "mpegts", "-", frames=FRAMES)
        for settings in ((), ("-crf", 20))
    ]
    ffmpeg("-i", write(raw / "joined.ts", b"".join(parts)), "-c", "copy", raw / "joined.mp4")
    with pytest.raises(AttributeError, match="wanted_in_video"):
        in_stretches_alone(raw / "joined.mp4")
    found = stored(raw / "joined.mp4", 3)
    assert [number for number, _ in found] == list(range(200))
    assert found == stored(raw / "joined.mp4", 1)


@pytest.mark.parametrize(
    "limit",
    ["media.video_stretches._USUAL_BYTES", "conversion.video_frames._USUAL_STRETCH_PIXELS"],
)
def test_stretches_that_would_take_much_memory_are_not_made(whole, monkeypatch, limit):
    monkeypatch.setattr(f"tfx_vision.{limit}", 1000)
    with pytest.raises(AttributeError, match="wanted_in_video"):
        in_stretches_alone(whole)
    assert stored(whole, 3) == stored(whole, 1)


@given(
    packet=st.integers(0, 99) | st.sampled_from([25, 26, 50, 51, 75]),
    share=st.floats(0, 1),
    is_cut=st.booleans(),
)
def test_damage_costs_the_same_frames_on_any_number_of_threads(whole, packet, share, is_cut):
    with av.open(str(whole)) as container:
        start, size = [(each.pos, each.size) for each in container.demux(video=0)][packet]
    place, data = start + int(share * (size - 1)), whole.read_bytes()
    damaged = data[:place] + (b"" if is_cut else b"\xff" * 8 + data[place + 8 :])
    path = write(whole.with_name("damaged.mp4"), damaged)
    assert stored(path, 3) == stored(path, 1)
