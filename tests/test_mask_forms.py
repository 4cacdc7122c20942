"""Masks among which a few are odd, and formats that change their values."""

import numpy as np
import pytest
from PIL import Image

import tfx_vision
from tests.support import encoded, photo, reasons, write
from tfx_vision.errors import BadItem
from tfx_vision.media.masks import decode_mask
from tfx_vision.samples.files import save_image


def lay_out(raw, masks):
    for number, mask in enumerate(masks):
        save_image(raw / "images" / f"{number}.png", photo(number, (8, 8)))
        write(raw / "masks" / f"{number}.png", encoded(mask))


def halves(left, right):
    return np.repeat(np.array([[left, right]], np.uint8), 4, 1).repeat(8, 0)


@pytest.mark.parametrize("stray", [np.s_[0, 0], np.s_[:4, :4]], ids=["a pixel", "a patch"])
def test_one_odd_mask_does_not_turn_every_foreground_to_void(convert, raw, stray):
    odd = halves(0, 255)
    odd[stray] = 128
    lay_out(raw, [odd, *[halves(0, 255)] * 9])
    with pytest.raises(tfx_vision.DataError, match=r"masks/0\.png holds other values"):
        convert("segmentation", raw)
    dataset = convert("segmentation", raw, label_map="0=0,255=1", splits="train=1")
    assert dataset.training_statistics.class_counts[1] == 10 * 32


def test_a_renumbered_palette_outside_the_sample_is_rejected(convert, raw, monkeypatch):
    masks = [Image.fromarray(halves(1, 2)) for _ in range(9)] + [Image.fromarray(halves(0, 1))]
    for mask in masks[:-1]:
        mask.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0])
    masks[-1].putpalette([0, 0, 0, 0, 255, 0])
    lay_out(raw, masks)
    monkeypatch.setattr("tfx_vision.conversion.mask_probe._PROBED_PALETTES", 1)
    assert "00ff00 the id 1" in reasons(convert("segmentation", raw)).pop("9.png")


@pytest.mark.parametrize(("kind", "options"), [("WEBP", {}), ("TIFF", {"compression": "jpeg"})])
def test_lossy_masks_are_rejected(kind, options):
    with pytest.raises(BadItem, match="blurs class ids"):
        decode_mask(encoded(halves(0, 3), kind, **options), {})


@pytest.mark.parametrize("highest", [3, 200, 255, 300, 65_535])
def test_a_pgm_gives_its_own_values(highest):
    ids = np.array([[0, 1, 2, highest]], ">u2" if highest > 255 else "u1")
    data = b"P5\n# 7 classes\n4 1\n%d\n" % highest + ids.tobytes()
    assert decode_mask(data, {}).ids.tolist() == ids.tolist()
