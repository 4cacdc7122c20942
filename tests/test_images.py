import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from tests.support import encoded, examples, photo, pixels, reasons, records, write
from tfx_vision.media.images import decode_image
from tfx_vision.media.measures import measure, sketch
from tfx_vision.samples.scenes import Scene

SMOOTH = cv2.GaussianBlur(photo(0), (0, 0), 3)
SMOOTH[:, :32, 0] //= 3
GREY = SMOOTH[..., [1, 1, 1]]
FORMS = {
    "cmyk.jpg": (encoded(Image.fromarray(SMOOTH).convert("CMYK"), "JPEG", quality=98), SMOOTH, 3),
    "grey.jpg": (encoded(GREY[..., 0], "JPEG", quality=98), GREY, 1),
    "progressive.jpg": (encoded(SMOOTH, "JPEG", quality=98, progressive=True), SMOOTH, 3),
    "grey.png": (encoded(GREY[..., 0]), GREY, 0),
    "rgba.png": (encoded(np.dstack([SMOOTH, np.full((48, 64), 200, np.uint8)])), SMOOTH, 0),
    "grey16.png": (encoded(GREY[..., 0].astype(np.uint16) * 257), GREY, 0),
    "rgb16.png": (
        cv2.imencode(".png", SMOOTH[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
        SMOOTH,
        0,
    ),
    "lossless.webp": (encoded(SMOOTH, "WEBP", lossless=True), SMOOTH, 0),
    "lossy.webp": (encoded(SMOOTH, "WEBP", quality=98), SMOOTH, 3),
    "a.bmp": (encoded(SMOOTH, "BMP"), SMOOTH, 0),
    "a.TIFF": (encoded(SMOOTH, "TIFF"), SMOOTH, 0),
    "a.ppm": (encoded(SMOOTH, "PPM"), SMOOTH, 0),
    "really-png.jpg": (encoded(SMOOTH), SMOOTH, 0),
}


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


@pytest.mark.parametrize("codec", [None, "raw"])
def test_every_form_reaches_the_batch_as_the_right_rgb(convert, raw, codec):
    for name, (data, _, _) in FORMS.items():
        write(raw / "a" / name, data)
    dataset = convert("classification", raw, splits="train=1", codec=codec)
    found = {
        example["id"].decode()[2:]: example["image"]
        for example in examples(dataset, normalize=False)
    }
    assert set(found) == set(FORMS)
    for name, (_, truth, tolerance) in FORMS.items():
        assert np.abs(found[name].astype(int) - truth).mean() <= tolerance, name


def test_bytes_are_kept_and_the_format_comes_from_them(convert, raw):
    for name in ("progressive.jpg", "really-png.jpg", "a.bmp"):
        write(raw / "a" / name, FORMS[name][0])
    bitmap, jpeg, png = records(convert("classification", raw))
    assert (jpeg["image/encoded"], jpeg["image/format"]) == (FORMS["progressive.jpg"][0], b"jpeg")
    assert (png["image/encoded"], png["image/format"]) == (FORMS["really-png.jpg"][0], b"png")
    assert bitmap["image/format"] == b"png"


@pytest.mark.parametrize(
    "before",
    [
        b"\xff\xff",
        b"\xff\xe2\x00\x06\xff\xda\x00\x00",
        b"\xff\xe1\x00\x05xmp",
        (b"\xff\xe2\xff\xff" + bytes(0xFFFD)) * 5,
    ],
    ids=["fill bytes", "a scan's marker inside a segment", "another APP1", "a large profile"],
)
def test_exif_is_found_behind_other_segments(before):
    data = encoded(SMOOTH, "JPEG", exif=exif(6), quality=98)
    found = decode_image(data[:2] + before + data[2:]).pixels
    assert np.abs(found - np.rot90(SMOOTH, -1).astype(int)).mean() < 3


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_every_exif_orientation_is_applied_once(convert, raw, kind):
    paths = [
        write(
            raw / "a" / f"{turn}.jpg",
            encoded(SMOOTH, kind, exif=exif(turn), quality=98)
            if kind != "TIFF"
            else encoded(SMOOTH, kind, exif=exif(turn)),
        )
        for turn in range(1, 9)
    ]
    for turn, (_, record) in enumerate(
        zip(paths, records(convert("classification", raw)), strict=True), 1
    ):
        reference = Image.fromarray(SMOOTH)
        reference.getexif()[0x0112] = turn
        upright = np.asarray(ImageOps.exif_transpose(reference))
        assert (record["image/height"], record["image/width"]) == upright.shape[:2]
        assert np.abs(pixels(record["image/encoded"]) - upright).mean() < 3


@pytest.mark.parametrize("drawn_on", ["upright", "stored"])
def test_marker_box_and_mask_agree_under_exif_orientation_6(convert, raw, drawn_on):
    stored = np.zeros((40, 60, 3), np.uint8)
    stored[8:16, 8:24] = 255
    mask = stored[..., 0] // 255
    write(raw / "images" / "a.jpg", encoded(stored, "JPEG", exif=exif(6)))
    write(raw / "masks" / "a.png", encoded(np.rot90(mask, -1) if drawn_on == "upright" else mask))
    row = "40,60,24,8,32,24" if drawn_on == "upright" else "60,40,8,8,24,16"
    table = write(
        raw / "boxes.csv",
        f"filename,class,width,height,xmin,ymin,xmax,ymax\nimages/a.jpg,dot,{row}\n",
    )
    (pair,), (boxed,) = (
        examples(convert("segmentation", raw), normalize=False),
        examples(convert("boxes", table)),
    )
    marker = pair["image"][..., 0] > 128
    assert marker.shape == (60, 40) and marker[8:24, 24:32].all()
    assert (marker == pair["label"][..., 0]).all()
    np.testing.assert_allclose(boxed["boxes"], [[8, 24, 24, 32]], atol=1e-3)


def test_damaged_and_huge_images_are_rejected_at_conversion(convert, raw):
    jpeg, png = encoded(photo(1, (96, 96)), "JPEG"), encoded(photo(2))
    frame = jpeg.index(b"\xff\xc0") + 5
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
    large = encoded(photo(3, (300, 300)))
    taller = b"IHDR" + struct.pack(">II", 300, 400) + large[24:29]
    files = {
        "cut.jpg": (jpeg[: len(jpeg) * 6 // 10], "cut short"),
        "cut-then-ended.jpg": (jpeg[: len(jpeg) * 6 // 10] + b"\xff\xd9", "cut short"),
        "cut.png": (png[: len(png) * 6 // 10], "cut short"),
        "flipped.png": (png[:-20] + bytes([png[-20] ^ 1]) + png[-19:], "damaged"),
        "huge.jpg": (
            jpeg[:frame] + struct.pack(">HH", 60_000, 60_000) + jpeg[frame + 4 :],
            "limit",
        ),
        "huge.png": (png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:], "limit"),
        "short-of-rows.png": (
            large[:12] + taller + struct.pack(">I", zlib.crc32(taller)) + large[33:],
            "damaged",
        ),
        "page.jpg": (b"<html>404</html>", "not an image"),
        "empty.png": (b"", "empty"),
    }
    for name, (data, _) in files.items():
        write(raw / "a" / name, data)
    write(raw / "a" / "good.jpg", jpeg)
    write(raw / "a" / "padded.jpg", jpeg[:-2] + bytes(40) + jpeg[-2:])
    dataset = convert("classification", raw, splits="train=1")
    assert [example["id"] for example in examples(dataset)] in (
        [b"a/good.jpg", b"a/padded.jpg"],
        [b"a/padded.jpg", b"a/good.jpg"],
    )
    found = reasons(dataset)
    assert set(found) == set(files)
    for name, (_, cause) in files.items():
        assert cause in found[name], name


def test_a_stack_of_tiff_pages_is_rejected_but_a_preview_is_harmless(convert, raw):
    pages = {"stack": photo(1), "preview": photo(1, (6, 8)), "masked": photo(1)[..., 0] > 128}
    for name, page in pages.items():
        more = {"save_all": True, "append_images": [Image.fromarray(page)]}
        write(raw / "a" / f"{name}.tif", encoded(photo(0), "TIFF", **more))
    dataset = convert("classification", raw)
    stored = [pixels(record["image/encoded"]) for record in records(dataset)]
    np.testing.assert_array_equal(stored, [photo(0)] * 2)
    assert "stack of several pages" in reasons(dataset)["stack.tif"]


def test_shrinking_does_not_alias(convert, raw):
    stripes = np.zeros((99, 99, 3), np.uint8)
    stripes[:, ::2] = 255
    write(raw / "a" / "stripes.png", encoded(stripes))
    stored = pixels(
        records(convert("classification", raw, height=11, width=11))[0]["image/encoded"]
    )
    (read,) = examples(convert("classification", raw), size=(11, 11), normalize=False)
    assert np.abs(stored - 128).max() < 16 and np.abs(read["image"] - 128.0).max() < 16


@pytest.mark.parametrize("turn", [1, 6])
@pytest.mark.parametrize(
    ("size", "side", "shrunk"),
    [((384, 512), 256, 2), ((384, 512), 100, 4), ((384, 512), 32, 8), ((382, 512), 64, 2)],
)
def test_a_jpeg_that_shrinks_while_decoding_equals_an_area_resize(
    convert, raw, turn, size, side, shrunk
):
    scene = cv2.GaussianBlur(Scene(0, size).render().pixels, (0, 0), 3)
    path = write(raw / "a.jpg", encoded(scene, "JPEG", exif=exif(turn), quality=98))
    table = write(raw / "boxes.csv", "path,label,xmin,ymin,xmax,ymax\na.jpg,x,32,64,160,320\n")
    (record,) = records(convert("boxes", table, max_side=side, codec="png"))
    found, upright = pixels(record["image/encoded"]), ImageOps.exif_transpose(Image.open(path))
    assert max(found.shape) == side
    truth = np.asarray(upright.resize(found.shape[1::-1], Image.Resampling.BOX))
    assert np.abs(found - truth).mean() < 1.5
    assert record["image/object/bbox/ymax"] == pytest.approx([320 / upright.height])
    assert decode_image(path.read_bytes(), lambda _: found.shape[:2]).shrunk == shrunk


def test_a_cut_jpeg_is_rejected_when_it_shrinks_too(convert, raw):
    data = encoded(photo(0, (256, 256)), "JPEG")
    write(raw / "a" / "whole.jpg", data)
    write(raw / "a" / "cut.jpg", data[:-200])
    assert "cut short" in reasons(convert("classification", raw, max_side=32))["cut.jpg"]


@given(st.integers(1, 200), st.integers(1, 200), st.integers(0, 255))
def test_channel_totals_are_exact(height, width, darkest):
    image = np.random.default_rng(height).integers(darkest, 256, (height, width, 3), np.uint8)
    measures, values = measure(image), image.astype(np.int64)
    assert measures.sums == values.sum((0, 1)).tolist()
    assert measures.square_sums == (values**2).sum((0, 1)).tolist()


@given(st.integers(0, 10_000))
def test_a_sketch_holds_the_signs_of_the_lowest_frequencies(seed):
    thumbnail = np.random.default_rng(seed).integers(0, 256, (32, 32), np.uint8)
    bits = np.unpackbits(np.array(sketch(thumbnail), "<i8").view(np.uint8)).reshape(16, 16)
    frequencies = cv2.dct(thumbnail.astype(np.float64))[:16, :16]
    clear = np.abs(frequencies) > 0.1
    np.testing.assert_array_equal(bits[clear], frequencies[clear] > 0)


@given(st.integers(1, 255))
def test_a_flat_picture_has_no_frequency_in_its_sketch(level):
    assert sketch(np.full((32, 32), level, np.uint8)) == [0x80, 0, 0, 0]


def test_a_lossless_jpeg_is_stored_so_that_tensorflow_reads_it(convert, raw):
    # One Huffman code, for no difference, so every sample is the predictor's first: 128.
    segments = {
        0xEE: b"Adobe\0\x64" + bytes(5),
        0xC3: b"\x08\0\x08\0\x08\x03R\x11\0G\x11\0B\x11\0",
        0xC4: b"\0\x01" + bytes(16),
        0xDA: b"\x03R\0G\0B\0\x01\0\0",
    }
    header = b"".join(struct.pack(">BBH", 255, m, len(s) + 2) + s for m, s in segments.items())
    write(raw / "a/a.jpg", b"\xff\xd8" + header + bytes(24) + b"\xff\xd9")
    (example,) = examples(convert("classification", raw), normalize=False)
    assert (example["image"] == np.full((8, 8, 3), 128)).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_neither_xmp_nor_unreadable_exif_turns_a_picture(kind):
    tags = Image.Exif()
    tags[0x010F] = "Camera"
    for options in (
        {"exif": tags, "xmp": b'<rdf:Description tiff:Orientation="6"/>'},
        {"exif": b"Exif\0\0" + bytes(20), "dpi": (72, 72)},
    ):
        found = decode_image(encoded(SMOOTH, kind, quality=98, **options)).pixels
        assert np.abs(found - SMOOTH.astype(int)).mean() < 3


def test_a_16_bit_tiff_may_say_that_zero_is_white():
    black_is_zero = b"\x06\x01\x03\0\x01\0\0\0\x01"
    data = encoded(GREY[..., 0].astype(np.uint16) * 257, "TIFF")
    assert data.count(black_is_zero) == 1
    found = decode_image(data.replace(black_is_zero, black_is_zero[:-1] + b"\0")).pixels
    assert (found == 255 - GREY).all()
