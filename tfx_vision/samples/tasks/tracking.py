"""Sequences in MOT's layout, with two objects each."""

from pathlib import Path

from tfx_vision.samples.files import save_image, save_rows
from tfx_vision.samples.scenes import Scene
from tfx_vision.schemas.options import Size


def write(folder: Path, count: int = 40, size: Size = (120, 160), frames: int = 8) -> Path:
    for seed in range(count):
        scene, sequence, rows = Scene(seed, size, shapes=2), folder / f"scene{seed:04}", []
        for number in range(1, frames + 1):
            rendering = scene.render(number)
            save_image(sequence / "img1" / f"{number:06}.jpg", rendering.pixels)
            for track, (x, y, width, height) in enumerate(rendering.boxes, 1):
                rows.append(f"{number},{track},{x + 1},{y + 1},{width},{height},1,1,1")
        save_rows(sequence / "gt" / "gt.txt", rows)
    return folder
