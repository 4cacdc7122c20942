"""Resizing at conversion. `inputs.geometry` follows the same rules inside the graph."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from tfx_vision.errors import BadItem
from tfx_vision.limits import MAX_PIXELS
from tfx_vision.schemas.options import Options, Size

Array = np.ndarray[Any, np.dtype[Any]]


def size_of(array: Array) -> Size:
    return array.shape[0], array.shape[1]


def resize(pixels: Array, size: Size) -> Array:
    """Resizes about pixel centres, without aliasing.

    Halves while it can, as a JPEG decoder does; then bilinear, or by area if over twice the size.
    A side that grows is always bilinear.
    """
    height, width = size
    rows, columns = size_of(pixels)
    while rows >= 2 * height and columns >= 2 * width and rows % 2 == columns % 2 == 0:
        rows, columns = rows // 2, columns // 2
        pixels = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA)
    if rows > 2 * height or columns > 2 * width:
        rows, columns = min(rows, height), min(columns, width)
        pixels = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA)
    return pixels if (rows, columns) == size else cv2.resize(pixels, (width, height))


def resize_ids(ids: Array, size: Size) -> Array:
    """Takes the id under each new pixel's centre."""
    if size_of(ids) == size:
        return ids
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(size_of(ids), size, strict=True)
    )
    return ids.take(rows, axis=0).take(columns, axis=1)


def resize_flow(flow: Array, valid: Array | None, size: Size) -> tuple[Array, Array | None]:
    """Averages known vectors only, and scales them to the new pixels. `None` is all valid."""
    if size_of(flow) == size:
        return flow, valid
    scale = np.array([size[1] / flow.shape[1], size[0] / flow.shape[0]], np.float32)
    if valid is None:
        return cv2.transform(resize(flow, size), np.diag(scale)), None
    weight = resize(valid.astype(np.float32), size)
    # A lone vector spreads over at most four pixels, so it always survives.
    known = weight >= 0.249 * float(np.minimum(scale, 1).prod())
    total = resize(np.where(valid[..., None], flow, np.float32(0)), size)
    mean = total / np.maximum(weight, np.float32(1e-12))[..., None]
    return np.where(known[..., None], mean * scale, np.float32(0)), known


class Orientation(NamedTuple):
    """One of the eight ways to turn or mirror a picture: transpose first, then flip."""

    transpose: bool = False
    flip_rows: bool = False
    flip_columns: bool = False

    def size(self, size: Size) -> Size:
        return (size[1], size[0]) if self.transpose else size

    def apply(self, pixels: Array) -> Array:
        if self.transpose:
            pixels = cv2.transpose(pixels)
        if self.flip_rows:
            pixels = cv2.flip(pixels, 0)
        return cv2.flip(pixels, 1) if self.flip_columns else pixels

    def box(self, fractions: Sequence[float]) -> list[float]:
        """Moves y1,x1,y2,x2 fractions with the picture."""
        y1, x1, y2, x2 = fractions
        if self.transpose:
            y1, x1, y2, x2 = x1, y1, x2, y2
        if self.flip_rows:
            y1, y2 = 1 - y2, 1 - y1
        if self.flip_columns:
            x1, x2 = 1 - x2, 1 - x1
        return [y1, x1, y2, x2]


class Placement(NamedTuple):
    """A picture is resized to `scaled`, then centred on `output`, cut or padded to fit."""

    scaled: Size
    output: Size

    @classmethod
    def plan(cls, source: Size, options: Options) -> "Placement":
        height, width = source
        if options.size is None:
            if not options.max_side or max(source) <= options.max_side:
                return cls(source, source)
            factor = options.max_side / max(source)
        elif options.fit == "stretch":
            return cls(options.size, options.size)
        else:
            choose = max if options.fit == "crop" else min
            factor = choose(options.size[0] / height, options.size[1] / width)
        scaled = max(1, round(height * factor)), max(1, round(width * factor))
        if scaled[0] * scaled[1] > MAX_PIXELS:
            raise BadItem(f"is {width}x{height}, too thin for --fit crop; remove it, or use pad")
        return cls(scaled, options.size or scaled)

    @property
    def offset(self) -> Size:
        """Where the scaled picture starts in the output; negative when it is cut."""
        rows, columns = (
            int((out - own) / 2) for out, own in zip(self.output, self.scaled, strict=True)
        )
        return rows, columns

    def keeps(self, source: Size) -> bool:
        return self.scaled == self.output == source

    def frame(self, scaled: Array, fill: int = 0) -> Array:
        if self.scaled == self.output:
            return scaled
        (top, left), (height, width) = self.offset, self.output
        part = scaled[max(-top, 0) :, max(-left, 0) :][:height, :width]
        canvas = np.full((height, width, *scaled.shape[2:]), fill, scaled.dtype)
        canvas[max(top, 0) :, max(left, 0) :][: part.shape[0], : part.shape[1]] = part
        return canvas

    def pixels(self, pixels: Array) -> Array:
        return self.frame(resize(pixels, self.scaled))

    def ids(self, ids: Array, void: int) -> Array:
        wide_enough = np.promote_types(ids.dtype, np.min_scalar_type(void))
        return self.frame(resize_ids(ids, self.scaled).astype(wide_enough, copy=False), void)

    def flow(self, flow: Array, valid: Array | None) -> tuple[Array, Array | None]:
        flow, valid = resize_flow(flow, valid, self.scaled)
        if valid is None and self.scaled != self.output:
            valid = np.ones(self.scaled, bool)
        return self.frame(flow), None if valid is None else self.frame(valid)

    def box(self, fractions: Sequence[float]) -> list[float]:
        """Turns y1,x1,y2,x2 fractions of the source into clipped output pixels."""
        edges = zip(fractions, self.scaled * 2, self.offset * 2, self.output * 2, strict=True)
        return [
            min(max(min(max(edge, 0), 1) * side + start, 0), end)
            for edge, side, start, end in edges
        ]
