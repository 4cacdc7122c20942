"""Images with up to three shapes, and a CSV of their boxes."""

from pathlib import Path

from tfx_vision.samples.files import save_image, save_rows
from tfx_vision.samples.scenes import CLASS_NAMES, Scene
from tfx_vision.schemas.options import Size


def write(folder: Path, count: int = 300, size: Size = (64, 96)) -> Path:
    rows = ["filename,class,xmin,ymin,xmax,ymax"]
    for seed in range(count):
        scene, name = Scene(seed, size, shapes=(seed + 1) % 4), f"images/scene{seed:05}.jpg"
        rendering = scene.render()
        save_image(folder / name, rendering.pixels)
        for shape, (x, y, width, height) in zip(scene.shapes, rendering.boxes, strict=True):
            rows.append(f"{name},{CLASS_NAMES[shape.kind]},{x},{y},{x + width},{y + height}")
        if not scene.shapes:
            rows.append(f"{name},,,,,")
    return save_rows(folder / "boxes.csv", rows)
