"""Short videos."""

from pathlib import Path

from tfx_vision.samples.files import save_video
from tfx_vision.samples.scenes import Scene
from tfx_vision.schemas.options import Size


def write(folder: Path, count: int = 24, size: Size = (64, 96), frames: int = 36) -> Path:
    for seed in range(count):
        scene = Scene(seed, size)
        save_video(
            folder / f"scene{seed:04}.mp4", (scene.render(time).pixels for time in range(frames))
        )
    return folder
