"""A folder for each kind of shape."""

from pathlib import Path

from tfx_vision.samples.files import save_image
from tfx_vision.samples.scenes import CLASS_NAMES, Scene
from tfx_vision.schemas.options import Size


def write(folder: Path, count: int = 300, size: Size = (64, 64)) -> Path:
    for seed in range(count):
        kind = seed % len(CLASS_NAMES)
        pixels = Scene(seed, size, kind=kind).render().pixels
        save_image(folder / CLASS_NAMES[kind] / f"scene{seed:05}.jpg", pixels)
    return folder
