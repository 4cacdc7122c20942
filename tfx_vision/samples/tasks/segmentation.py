"""Images and masks, with a void strip along the bottom."""

from pathlib import Path

from tfx_vision.samples.files import save_image
from tfx_vision.samples.scenes import Scene
from tfx_vision.schemas.options import Size


def write(folder: Path, count: int = 200, size: Size = (64, 96)) -> Path:
    for seed in range(count):
        scene = Scene(seed, size).render()
        scene.mask[-2:] = 255
        save_image(folder / "images" / f"scene{seed:05}.jpg", scene.pixels)
        save_image(folder / "masks" / f"scene{seed:05}.png", scene.mask)
    return folder
