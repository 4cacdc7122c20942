"""Images whose best thumbnail is their one shape."""

from pathlib import Path

from tfx_vision.samples.files import save_image, save_rows
from tfx_vision.samples.scenes import Scene
from tfx_vision.schemas.options import Size


def write(folder: Path, count: int = 300, size: Size = (64, 96)) -> Path:
    rows = []
    for seed in range(count):
        scene, name = Scene(seed, size, shapes=1).render(), f"images/scene{seed:05}.jpg"
        save_image(folder / name, scene.pixels)
        x, y, width, height = scene.boxes[0]
        rows.append(f"{name};(32, 32);[{x}, {y}, {x + width}, {y + height}]")
    return save_rows(folder / "thumbnails.txt", rows)


RUN_OPTIONS = {"size": "64x96"}
"""The demo's pictures would be lost on the usual canvas."""
