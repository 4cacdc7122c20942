import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import tfx_vision
from tests.support import encoded, examples, number_of, numbered, photo, pixels, records
from tfx_vision.inputs import geometry
from tfx_vision.inputs.decoding import Parsed
from tfx_vision.inputs.draws import Draws, units_of
from tfx_vision.inputs.view import View
from tfx_vision.media import geometry as at_conversion
from tfx_vision.samples.files import save_image, save_video

sizes = st.tuples(st.integers(1, 70), st.integers(1, 70))


@given(sizes, sizes)
def test_conversion_and_input_resize_alike(source, size):
    image, view = photo(0, source), View.cropped(source, size, size, Draws())
    read = Parsed({}, source, ["png"]).image(tf.constant(encoded(image)), view).numpy()
    assert np.abs(read.astype(int) - at_conversion.resize(image, size)).max() <= 2
    ids = geometry.view_ids(tf.constant(image[None, ..., :1]), view, 255)[0, ..., 0]
    assert (ids.numpy() == at_conversion.resize_ids(image[..., 0], size)).all()


@pytest.mark.parametrize("size", [(64, 96), (50, 70), (30, 20), (7, 11)])
def test_shrinking_inside_the_jpeg_decoder_matches_conversion(size):
    data = encoded(photo(0, (256, 384)), "JPEG", quality=95)
    read = Parsed({}, (256, 384), ["jpeg"]).image(
        tf.constant(data), View.cropped((256, 384), size, size, Draws())
    )
    assert (
        np.abs(
            read.numpy().astype(int) - at_conversion.resize(pixels(data).astype(np.uint8), size)
        ).mean()
        < 1.5
    )


@given(sizes, st.integers(0, 99))
def test_decoding_only_the_crop_equals_cropping_the_whole(crop, seed):
    data = encoded(np.random.default_rng(0).integers(0, 256, (70, 90, 3), np.uint8), "JPEG")
    view = View.cropped((70, 90), (70, 90), crop, Draws(units_of([0, seed]), ["crop"]))
    top, left = map(int, view.corner)
    read = Parsed({}, (70, 90), ["jpeg"]).image(tf.constant(data), view)
    assert (read.numpy() == pixels(data)[top : top + crop[0], left : left + crop[1]]).all()


def test_stripes_do_not_alias_where_the_other_side_grows():
    stripes = np.zeros((20, 401, 3), np.uint8)
    stripes[:, ::2] = 255
    view = View.cropped((20, 401), (30, 44), (30, 44), Draws())
    read = Parsed({}, (20, 401), ["png"]).image(tf.constant(encoded(stripes)), view).numpy()
    for result in (read, at_conversion.resize(stripes, (30, 44))):
        assert np.abs(result - 127.5).max() < 16


def test_a_sliver_is_not_enlarged_without_bound_to_be_cropped(convert, raw):
    save_image(raw / "a/sliver.png", photo(0, (1, 3000)))
    save_image(raw / "a/usual.png", photo(1))
    (reject,) = convert("classification", raw, height=512, width=512, fit="crop").rejects()
    assert reject.path.endswith("sliver.png") and "too thin" in reject.reason


def test_mild_resizing_is_tensorflows_bilinear():
    image = photo(0)
    read = Parsed({}, (48, 64), ["png"]).image(
        tf.constant(encoded(image)), View.cropped((48, 64), (30, 100), (30, 100), Draws())
    )
    assert np.abs(read.numpy() - tf.image.resize(image, (30, 100)).numpy()).max() <= 0.5


def test_one_crop_flip_and_reversal_serves_all_frames(convert, raw):
    y, x = np.mgrid[:20, :30]
    for number in range(3):
        save_image(raw / f"{number}.png", np.dstack([y, x, y * 0 + number]).astype(np.uint8))
    seen = set()
    for example in examples(convert("triplets", raw), 300, crop=(18, 28), normalize=False):
        frames = np.stack([example[key] for key in ("frame0", "frameT", "frame1")]).astype(int)
        assert (frames[..., :2] == frames[0, ..., :2]).all()
        assert frames[:, 0, 0, 2].tolist() == example["frame_nos"].tolist()
        start, end = frames[0, 0, 0, :2], frames[0, -1, -1, :2]
        assert np.abs(end - start).tolist() == [17, 27]
        seen |= {("corner", *np.minimum(start, end)), ("turn", *(end > start), frames[0, 0, 0, 2])}
    assert len(seen) == 3 * 3 + 2**3


def test_plain_batches_are_the_stored_pixels_in_0_to_1(convert, raw):
    save_video(raw / "a.mp4", numbered(5))
    dataset = convert("triplets", raw, between=3)
    (example,), (record,) = examples(dataset), records(dataset)
    np.testing.assert_allclose(example["frame0"], pixels(record["frames/frame0"]) / 255, atol=1e-7)
    assert (example["times"].tolist(), example["video_name"]) == ([0.25, 0.5, 0.75], b"a.mp4")
    orders = {
        tuple(map(number_of, e["frameT"] * 255)) for e in examples(dataset, 12, augment="reverse")
    }
    assert orders == {(1, 2, 3), (3, 2, 1)}


def test_differing_sizes_need_a_size_or_crop(convert, raw):
    save_image(raw / "a" / "small.png", photo(0, (8, 8)))
    save_image(raw / "a" / "large.jpg", photo(1))
    dataset = convert("classification", raw, splits="train=1")
    with pytest.raises(tfx_vision.UsageError, match=r"differ in size.*size=.*crop="):
        tfx_vision.input_fn(dataset)
    found = {
        example["id"]: example["image"]
        for example in examples(dataset, crop=(10, 10), normalize=False)
    }
    assert (found[b"a/small.png"] == np.pad(photo(0, (8, 8)), ((1, 1), (1, 1), (0, 0)))).all()
    assert (found[b"a/large.jpg"] == pixels(raw / "a" / "large.jpg")[19:29, 27:37]).all()
