import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import tfx_vision
from tests.support import encoded, photo, pixels, reasons, records, triplet_frames, write
from tfx_vision.media.depth import to_8_bits

PHOTO = photo(0)
GREY = PHOTO[..., [0, 0, 0]]
TWELVE_BITS = np.rint(PHOTO * (4095 / 255)).astype(np.uint16)


def with_opencv(suffix, rgb):
    return cv2.imencode(suffix, rgb[..., ::-1])[1].tobytes()


NARROW = {
    "grey.png": (encoded(TWELVE_BITS[..., 0]), {"white_level": 4095}, GREY),
    "rgb.png": (with_opencv(".png", TWELVE_BITS), {"white_level": 4095}, PHOTO),
    "rgb.tif": (with_opencv(".tif", TWELVE_BITS), {"white_level": 4095}, PHOTO),
    "thermal.tif": (
        encoded(7000 + 4 * PHOTO[..., 0].astype(np.uint16), "TIFF"),
        {"black_level": 7000, "white_level": 8020},
        GREY,
    ),
    "signed.tif": (
        encoded(20 * PHOTO[..., 0].astype(np.int32) - 3000, "TIFF"),
        {"black_level": "-3000", "white_level": "2100"},
        GREY,
    ),
    "float.tif": (encoded(PHOTO[..., 0] / np.float32(255), "TIFF"), {"white_level": 1}, GREY),
}


@pytest.mark.parametrize("name", NARROW)
def test_a_narrow_range_is_refused_until_its_levels_are_given(convert, raw, name):
    data, levels, truth = NARROW[name]
    write(raw / "a" / name, data)
    with pytest.raises(tfx_vision.DataError, match=f"{name}.*--white-level"):
        convert("classification", raw)
    (record,) = records(convert("classification", raw, **levels))
    assert (pixels(record["image/encoded"]) == truth).all()


def test_levels_reach_every_frame_and_leave_8_bit_pictures_alone(convert, raw):
    for number, name in enumerate(("rgb.png", "rgb.png", None)):
        write(raw / "clip" / f"{number}.png", NARROW[name][0] if name else encoded(PHOTO))
    assert (np.array(triplet_frames(convert("triplets", raw, white_level=4095))) == PHOTO).all()


@pytest.mark.parametrize("factor", [256, 257])
def test_dark_8_bit_pictures_saved_in_16_bits_need_no_levels(convert, raw, factor):
    write(raw / "a/dark.png", encoded(PHOTO[..., 0].astype(np.uint16) // 32 * factor))
    (record,) = records(convert("classification", raw))
    assert (pixels(record["image/encoded"]) == GREY // 32).all()


def test_16_bit_colour_is_turned_once(convert, raw):
    tags = Image.Exif()
    tags[0x0112] = 6
    turned, deep = encoded(PHOTO, exif=tags), NARROW["rgb.png"][0]
    header = 33
    write(
        raw / "a/a.png", deep[:header] + turned[header : turned.index(b"IDAT") - 4] + deep[header:]
    )
    (record,) = records(convert("classification", raw, white_level=4095))
    assert (pixels(record["image/encoded"]) == np.rot90(PHOTO, -1)).all()


def test_16_bit_colour_planes_are_rejected(convert, raw):
    planar_tag = b"\x1c\x01\x03\x00\x01\x00\x00\x00"
    data = with_opencv(".tif", np.zeros((1, 1, 3), np.uint16))
    assert planar_tag + b"\x01" in data
    write(raw / "a/planes.tif", data.replace(planar_tag + b"\x01", planar_tag + b"\x02"))
    write(raw / "a/good.png", encoded(PHOTO))
    assert "separate planes" in reasons(convert("classification", raw))["planes.tif"]


def test_levels_must_be_in_order(convert, raw):
    with pytest.raises(tfx_vision.UsageError, match="must be above"):
        convert("classification", raw, white_level=10, black_level=10)


@given(st.integers(-40_000, 40_000), st.integers(1, 65_535), st.integers(-70_000, 70_000))
def test_levels_are_linear_and_clip(black, span, value):
    (found,) = to_8_bits(np.array([value]), (black, black + span))
    assert abs(int(found) - min(max(255 * (value - black) / span, 0), 255)) <= 0.5001
