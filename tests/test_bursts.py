import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import number_of, numbered
from tfx_vision.conversion import windows
from tfx_vision.conversion.bursts import in_bursts, map_in_bursts
from tfx_vision.conversion.video_frames import stored_frames
from tfx_vision.errors import BadItem
from tfx_vision.media.images import decode_image
from tfx_vision.media.video import read_video
from tfx_vision.samples.files import save_video
from tfx_vision.schemas.options import VideoOptions


@given(st.lists(st.integers(1, 2000), max_size=80), st.integers(1, 3))
def test_every_value_comes_in_order_before_a_fault(sides, threads):
    def source():
        yield from sides
        raise BadItem("is damaged")

    found = []
    with pytest.raises(BadItem):
        found.extend(in_bursts(source(), lambda side: (side, side)))
    with pytest.raises(BadItem):
        found.extend(map_in_bursts(str, source(), lambda side: (side, side), threads))
    assert found == [*sides, *map(str, sides)]


@pytest.mark.parametrize(("size", "ahead"), [((1080, 1920), 1), ((720, 1280), 2), ((8, 8), 32)])
def test_large_pictures_are_not_read_ahead(size, ahead):
    source = iter(range(100))
    assert next(in_bursts(source, lambda _: size)) == 0
    assert next(source) == ahead


@pytest.mark.parametrize("per_video", [1, 2])
def test_no_frame_past_the_last_window_is_read(raw, monkeypatch, per_video):
    save_video(raw / "a.mp4", numbered(40))
    decoded = []

    def counting(*arguments):
        for frame in read_video(*arguments):
            decoded.append(frame)
            yield frame

    monkeypatch.setattr(windows, "read_video", counting)
    options = VideoOptions(max_per_video=per_video)
    frames = stored_frames(str(raw / "a.mp4"), windows.Windows(3, options), options, 1)
    assert [next(frames)[0] for _ in range(3 * per_video)] == list(range(3 * per_video))
    assert len(decoded) == 3 * per_video


@pytest.mark.parametrize(("size", "threads"), [((144, 256), 1), ((144, 256), 3), ((720, 1280), 3)])
def test_small_and_large_frames_come_with_their_own_numbers(raw, size, threads):
    save_video(raw / "a.mp4", numbered(9))
    options = VideoOptions(height=size[0], width=size[1], fit="stretch")
    frames = stored_frames(str(raw / "a.mp4"), windows.Windows(3, options), options, threads)
    pictures = {number: decode_image(stored.data).pixels for number, stored in frames}
    assert [number_of(pixels) for pixels in pictures.values()] == list(pictures) == list(range(9))
    assert {pixels.shape[:2] for pixels in pictures.values()} == {size}
