"""Video that was cut, joined or captured midway, and is not damaged; and its timestamps."""

import av
import numpy as np
import pytest

from tests.support import ffmpeg, needs_ffmpeg, number_of, numbered, records, write
from tfx_vision.errors import BadItem
from tfx_vision.media.video import read_video

pytestmark = needs_ffmpeg

TS_PACKET = 188
H264 = ("-c:v", "libx264", "-pix_fmt", "yuv420p", "-crf", 10, "-sc_threshold", 0)
HEVC = ("-c:v", "libx265", "-pix_fmt", "yuv420p", "-x265-params", "log-level=none:scenecut=0")
MPEG4 = ("-c:v", "mpeg4", "-q:v", 2, "-sc_threshold", 10**9)


def shown(path, threads):
    return [number_of(frame.rgb(frame.size)) for frame in read_video(str(path), threads)]


def packet_starts(path):
    with av.open(str(path)) as container:
        return [packet.pos for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("codec", [H264, HEVC, MPEG4], ids=["h264", "hevc", "mpeg4"])
def test_a_capture_is_read_from_its_first_keyframe(raw, codec, threads):
    ffmpeg(*codec, "-g", 10, raw / "whole.ts", frames=numbered(30))
    start = packet_starts(raw / "whole.ts")[4]
    capture = write(raw / "capture.ts", (raw / "whole.ts").read_bytes()[start:])
    assert shown(capture, threads) == list(range(10, 30))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_clip_cut_at_an_open_gop_is_whole(raw, threads):
    open_gops = ("-x264-params", "keyint=10:open-gop=1:b-adapt=0")
    ffmpeg(*H264, *open_gops, raw / "whole.mp4", frames=numbered(30))
    ffmpeg("-ss", 0.5, "-i", raw / "whole.mp4", "-c", "copy", raw / "cut.mkv")
    assert shown(raw / "cut.mkv", threads) == list(range(10, 30))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("codec", [H264, HEVC], ids=["h264", "hevc"])
def test_joined_transport_streams_are_read_whole(raw, codec, threads):
    parts = [ffmpeg(*codec, "-f", "mpegts", "-", frames=p) for p in np.split(numbered(30), [13])]
    assert shown(write(raw / "joined.ts", b"".join(parts)), threads) == list(range(30))


def test_sound_that_starts_midway_does_no_harm(raw):
    sound = ("-itsoffset", 12, "-f", "lavfi", "-i", "sine=d=1")
    both = ffmpeg(*sound, *H264, "-flvflags", "no_metadata", "-f", "flv", "-", frames=numbered(320))
    # Byte 4 of the header now promises video alone.
    path = write(raw / "a.flv", both[:4] + b"\x01" + both[5:])
    with av.open(str(path)) as container:
        assert not container.streams.audio
    assert shown(path, 1) == [n % 32 for n in range(320)]


@pytest.mark.parametrize("codec", [H264, HEVC], ids=["h264", "hevc"])
@pytest.mark.parametrize("frame", [9, 10], ids=["before a keyframe", "in a keyframe"])
def test_a_lost_transport_packet_is_not_taken_for_a_join(raw, codec, frame):
    frames = np.random.default_rng(0).integers(0, 255, (20, 96, 128, 3), np.uint8)
    ffmpeg(*codec, "-g", 10, "-bf", 0, raw / "whole.ts", frames=frames)
    lost, data = packet_starts(raw / "whole.ts")[frame] + TS_PACKET, (raw / "whole.ts").read_bytes()
    with pytest.raises(BadItem, match="damaged"):
        shown(write(raw / "lossy.ts", data[:lost] + data[lost + TS_PACKET :]), 1)


@pytest.mark.parametrize("threads", [1, 2, 8])
@pytest.mark.parametrize("frame", [27, 28, 29])
def test_damage_in_the_last_frames_is_found_on_any_number_of_threads(raw, frame, threads):
    ffmpeg(*H264, "-bf", 0, raw / "whole.mp4", frames=numbered(30))
    start, data = packet_starts(raw / "whole.mp4")[frame], (raw / "whole.mp4").read_bytes()
    damaged, found = write(raw / "a.mp4", data[:start] + b"\xff" * 4 + data[start + 4 :]), []
    with pytest.raises(BadItem, match="damaged"):
        for each in read_video(str(damaged), threads):
            found.append(number_of(each.rgb(each.size)))
    assert found == list(range(frame))


@pytest.mark.parametrize("codec", [H264, (*MPEG4, "-bf", 2)], ids=["h264", "mpeg4"])
def test_fps_is_even_in_an_avi_with_b_frames(convert, raw, codec):
    ffmpeg(*codec, raw / "a.avi", frames=numbered(30))
    found = [record["frames/frameNos"] for record in records(convert("triplets", raw, fps=5))]
    assert found == [[0, 5, 10], [15, 20, 25]]


@pytest.mark.parametrize("threads", [1, 4])
def test_the_last_frames_keep_their_timestamps(raw, threads):
    slowing = ("-vf", "setpts=N*N/25/TB", "-vsync", "passthrough")
    ffmpeg(*H264, *slowing, raw / "a.mkv", frames=numbered(12))
    seconds = [frame.seconds for frame in read_video(str(raw / "a.mkv"), threads)]
    assert seconds == pytest.approx([number**2 / 25 for number in range(12)])
