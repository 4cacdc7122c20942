import struct
import zlib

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


def tiff_of_planes(rgb, is_deflated):
    height, width, _ = rgb.shape
    planes = [rgb[..., channel].astype("<u2").tobytes() for channel in range(3)]
    planes = [zlib.compress(plane) if is_deflated else plane for plane in planes]
    sizes = list(map(len, planes))
    starts = [44 + sum(sizes[:channel]) for channel in range(3)]
    header = b"II*\0" + struct.pack("<10I", 44 + sum(sizes), 16, 16, 16, *starts, *sizes)
    single = {256: width, 257: height, 259: 8 if is_deflated else 1, 262: 2, 277: 3, 284: 2}
    tags = {tag: (1, value) for tag, value in single.items()}
    tags |= {258: (3, 8), 273: (3, 20), 279: (3, 32)}
    entries = [struct.pack("<HHII", tag, 4, *tags[tag]) for tag in sorted(tags)]
    return b"".join([header, *planes, struct.pack("<H", len(tags)), *entries, bytes(4)])


def test_16_bit_colour_planes_are_right_or_rejected(convert, raw):
    full = PHOTO.astype(np.uint16) * 257
    write(raw / "a/deflated.tif", tiff_of_planes(full, True))
    write(raw / "a/plain.tif", tiff_of_planes(full, False))
    write(raw / "a/narrow.tif", tiff_of_planes(TWELVE_BITS, True))
    dataset = convert("classification", raw)
    (record,) = records(dataset)
    assert (pixels(record["image/encoded"]) == PHOTO).all()
    assert all("separate planes" in reasons(dataset)[f"{n}.tif"] for n in ("plain", "narrow"))


def test_levels_must_be_in_order(convert, raw):
    with pytest.raises(tfx_vision.UsageError, match="must be above"):
        convert("classification", raw, white_level=10, black_level=10)


@given(st.integers(-40_000, 40_000), st.integers(1, 65_535), st.integers(-70_000, 70_000))
def test_levels_are_linear_and_clip(black, span, value):
    (found,) = to_8_bits(np.array([value]), (black, black + span))
    assert abs(int(found) - min(max(255 * (value - black) / span, 0), 255)) <= 0.5001
