"""Textured shapes moving over a background, with exact masks, boxes and flow."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from tfx_vision.media.geometry import Array
from tfx_vision.schemas.options import Size

CLASS_NAMES = ("disc", "square", "triangle")
_TINTS = ((215, 70, 60), (70, 190, 90), (80, 100, 225))


class Rendering(NamedTuple):
    pixels: Array
    mask: Array
    """0 for the background, else 1 + the shape's kind."""
    flow: Array
    """To the next frame."""
    boxes: list[tuple[int, int, int, int]]
    """x, y, width, height of each shape, whether or not another covers it."""


@dataclass(frozen=True)
class Shape:
    kind: int
    texture: Array
    cover: Array
    start: Array
    velocity: Array


def texture(
    rng: np.random.Generator, size: Size, colour: tuple[int, ...], contrast: float
) -> Array:
    """Noise at several scales, so that it compresses and tracks like a photograph."""
    total = np.zeros((*size, 3), np.float32)
    for cell in (3, 8, 24):
        coarse = rng.standard_normal((size[0] // cell + 2, size[1] // cell + 2, 3), np.float32)
        mostly_grey: Array = 0.8 * coarse[..., :1] + 0.3 * coarse
        total += cv2.resize(mostly_grey, size[::-1], interpolation=cv2.INTER_CUBIC)
    return (total * contrast + colour).clip(0, 255).astype(np.uint8)


def _cover(kind: int, side: int) -> Array:
    y, x = np.abs(np.mgrid[:side, :side] - np.array([0, (side - 1) / 2])[:, None, None])
    disc = np.hypot(y - (side - 1) / 2, x) <= side / 2
    return (disc, np.ones_like(disc), x <= (y + 1) / 2)[kind]


class Scene:
    """Everything moves by whole pixels, which is what keeps the ground truth exact."""

    def __init__(
        self,
        seed: int,
        size: Size,
        shapes: int = 3,
        kind: int | None = None,
        pan: tuple[int, int] | None = None,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.size = size
        self.pan = np.array(rng.integers(-1, 2, 2) if pan is None else pan)
        """The background's (u, v)."""
        self._background = texture(rng, size, (int(rng.integers(95, 150)),) * 3, 16)
        self.shapes = []
        for _ in range(shapes):
            own_kind = int(rng.integers(len(CLASS_NAMES))) if kind is None else kind
            side = max(3, int(min(size) * rng.uniform(0.25, 0.42)))
            start = rng.integers(0, np.array(size[::-1]) - side + 1)
            velocity = rng.choice([-2, -1, 1, 2], 2)
            surface = texture(rng, (side, side), _TINTS[own_kind], 18)
            self.shapes.append(Shape(own_kind, surface, _cover(own_kind, side), start, velocity))

    def _position(self, shape: Shape, time: int) -> Array:
        """Shapes bounce off the edges."""
        room = np.maximum(np.array(self.size[::-1]) - len(shape.cover), 1)
        return room - np.abs((shape.start + shape.velocity * time) % (2 * room) - room)

    def render(self, time: int = 0) -> Rendering:
        pixels = np.roll(self._background, tuple(self.pan[::-1] * time), (0, 1))
        mask = np.zeros(self.size, np.uint8)
        flow = np.empty((*self.size, 2), np.float32)
        flow[:] = self.pan
        boxes = []
        for shape in self.shapes:
            (x, y), side = self._position(shape, time).tolist(), len(shape.cover)
            area = np.s_[y : y + side, x : x + side]
            pixels[area][shape.cover] = shape.texture[shape.cover]
            mask[area][shape.cover] = shape.kind + 1
            flow[area][shape.cover] = self._position(shape, time + 1) - (x, y)
            boxes.append((x, y, side, side))
        return Rendering(pixels, mask, flow, boxes)
