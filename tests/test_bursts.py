import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfx_vision
from tests.support import encoded, number_of, numbered, photo, reasons, records, write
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


def test_faults_and_large_files_in_a_burst_leave_each_item_its_own_picture(raw, monkeypatch):
    monkeypatch.setattr("tfx_vision.conversion.jobs._SMALLEST_JOB", 1 << 30)
    sizes = {n: (400, 400) if n % 9 == 0 else (8, 8) for n in range(80)}
    files = {f"known/{n}.png": encoded(photo(n, size)) for n, size in sizes.items()}
    for name, data in files.items():
        write(raw / "in" / name, data)
    faulty = {
        write(raw / "in/known/empty.png", b"").name: "is empty",
        write(raw / "in/known/cut.png", files["known/1.png"][:80]).name: "cut short",
        write(raw / "in/unknown_class/x.png", files["known/2.png"]).name: "not in the class list",
        "gone.png": "cannot be opened",
    }
    (raw / "in/known/gone.png").symlink_to(raw / "nowhere")
    classes = write(raw / "classes.txt", "known")
    options = {"classes": classes, "splits": "train=1", "max_reject_fraction": 0.1}
    dataset = tfx_vision.convert("classification", raw / "in", raw / "out", **options)
    assert {r["source/id"].decode(): r["image/encoded"] for r in records(dataset)} == files
    found = reasons(dataset)
    assert found.keys() == faulty.keys() and all(faulty[name] in found[name] for name in found)
