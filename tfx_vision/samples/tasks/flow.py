"""Videos in class folders, by how the background moves."""

from pathlib import Path

from tfx_vision.samples.files import save_video
from tfx_vision.samples.scenes import Scene
from tfx_vision.schemas.options import Size

# Mirroring a clip keeps its class.
_PANS = {"falling": (0, 2), "rising": (0, -2), "sideways": (2, 0)}


def write(folder: Path, count: int = 60, size: Size = (40, 60), frames: int = 32) -> Path:
    for seed in range(count):
        name, pan = list(_PANS.items())[seed % len(_PANS)]
        scene = Scene(seed, size, shapes=2, pan=pan)
        save_video(
            folder / name / f"scene{seed:04}.mp4",
            (scene.render(time).pixels for time in range(frames)),
        )
    return folder
