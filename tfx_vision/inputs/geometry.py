"""A view applied to each kind of field, by the same rules as `media.geometry`.

Pixels are [T, H, W, C] throughout. Slices, pads and flips run on [T, H, W*C], where TensorFlow
copies whole rows.
"""

import tensorflow as tf

from tfx_vision.inputs.draws import Number
from tfx_vision.inputs.scalars import branch, is_static, larger, real, smaller
from tfx_vision.inputs.view import Pair, View, as_vector, halvings


def _with_size(pixels: tf.Tensor, like: tf.Tensor, size: Pair) -> tf.Tensor:
    return tf.reshape(pixels, [like.shape[0], *size, like.shape[3]])


def cut(pixels: tf.Tensor, size: Pair, corner: Pair, window: Pair) -> tf.Tensor:
    frames, channels = pixels.shape[0], pixels.shape[3]
    start, extent = [corner[0], corner[1] * channels], [window[0], window[1] * channels]
    if frames == 1:
        part = tf.slice(tf.reshape(pixels, [size[0], -1]), start, extent)
    else:
        part = tf.slice(tf.reshape(pixels, [frames, size[0], -1]), [0, *start], [frames, *extent])
    return _with_size(part, pixels, window)


def cut_window(pixels: tf.Tensor, view: View) -> tf.Tensor:
    return pixels if view.is_whole else cut(pixels, view.source, view.corner, view.window)


def pad(pixels: tf.Tensor, size: Pair, offset: Pair, output: Pair, fill: int = 0) -> tf.Tensor:
    frames, channels = pixels.shape[0], pixels.shape[3]
    rows, columns = (
        [start, out - side - start] for start, out, side in zip(offset, output, size, strict=True)
    )
    flat = tf.reshape(pixels, [frames, size[0], size[1] * channels])
    padded = tf.pad(
        flat, [[0, 0], rows, [side * channels for side in columns]], constant_values=fill
    )
    return _with_size(padded, pixels, output)


def _frame(pixels: tf.Tensor, view: View, fill: int = 0) -> tf.Tensor:
    """Puts scaled pixels on the output, and flips it."""
    if not view.fills_output:
        pixels = branch(
            (view.scaled[0] == view.output[0]) & (view.scaled[1] == view.output[1]),
            lambda: pixels,
            lambda: _cut_and_pad(pixels, view, fill),
        )
    (height, width), frames, channels = view.output, pixels.shape[0], pixels.shape[3]
    like = pixels
    for flips, shape in (
        (view.flip_columns, [frames * height, width, channels]),
        (view.flip_rows, [frames, height, width * channels]),
    ):
        if flips is not False:
            pixels = _flip_middle_axis(tf.reshape(pixels, shape), flips)
    return _with_size(pixels, like, view.output)


def _flip_middle_axis(pixels: tf.Tensor, flips: Number) -> tf.Tensor:
    return branch(flips, lambda: tf.reverse(pixels, [1]), lambda: pixels)


def _cut_and_pad(pixels: tf.Tensor, view: View, fill: int) -> tf.Tensor:
    (top, left), (height, width) = view.offset, view.scaled
    shown = smaller(height, view.output[0]), smaller(width, view.output[1])
    if view.resizes:
        pixels = cut(pixels, view.scaled, (larger(-top, 0), larger(-left, 0)), shown)
    if is_static(*shown, *view.output) and shown == view.output:
        return pixels
    return pad(pixels, shown, (larger(top, 0), larger(left, 0)), view.output, fill)


def resize(pixels: tf.Tensor, size: Pair, view: View) -> tf.Tensor:
    """float32. Halves while it can; then bilinear, or by area if still over twice the size."""
    scaled = view.scaled
    ratio = 2 ** halvings(size, scaled, view.most_halvings)
    (rows, columns), (height, width) = (size[0] // ratio, size[1] // ratio), scaled

    halved = branch(
        ratio > 1,
        lambda: tf.raw_ops.ResizeArea(images=pixels, size=(rows, columns)),
        # The bilinear kernel is vectorised for floats, and twice as fast with this cast included.
        lambda: tf.cast(pixels, tf.float32),
    )

    def bilinear(images: tf.Tensor) -> tf.Tensor:
        return tf.raw_ops.ResizeBilinear(images=images, size=scaled, half_pixel_centers=True)

    def by_area() -> tf.Tensor:
        smallest = smaller(rows, height), smaller(columns, width)
        shrunk = tf.raw_ops.ResizeArea(images=halved, size=smallest)
        return branch((rows < height) | (columns < width), lambda: bilinear(shrunk), lambda: shrunk)

    resized = branch(
        view.may_alias and (rows > 2 * height) | (columns > 2 * width),
        by_area,
        lambda: bilinear(halved),
    )
    return _with_size(resized, pixels, scaled)


def to_bytes(levels: tf.Tensor) -> tf.Tensor:
    return tf.cast(levels + 0.5, tf.uint8)


def view_pixels(window: tf.Tensor, size: Pair, view: View) -> tf.Tensor:
    """Takes the view's window, already cut out and perhaps shrunk to `size` by the decoder."""
    if view.resizes:
        window = branch(
            # A drawn window is seldom the right size already, and resizing it then changes nothing.
            view.is_whole and (size[0] == view.scaled[0]) & (size[1] == view.scaled[1]),
            lambda: window,
            lambda: to_bytes(resize(window, size, view)),
        )
    return _frame(window, view)


def view_ids(ids: tf.Tensor, view: View, void: int) -> tf.Tensor:
    """Takes the id under each new pixel's centre; padding is void."""
    if not view.resizes:
        return _frame(cut_window(ids, view), view, void)
    rows, columns = (
        start
        + tf.cast(
            (2 * tf.range(tf.cast(new, tf.int64)) + 1)
            * tf.cast(old, tf.int64)
            // tf.cast(2 * new, tf.int64),
            tf.int32,
        )
        for start, old, new in zip(view.corner, view.window, view.scaled, strict=True)
    )
    return _frame(tf.gather(tf.gather(ids, rows, axis=1), columns, axis=2), view, void)


def view_flow(flow: tf.Tensor, valid: tf.Tensor | None, view: View) -> tuple[tf.Tensor, tf.Tensor]:
    """Averages known vectors only, scales them and mirrors them. Unknown ones are zero."""
    flow = cut_window(flow, view)
    valid = None if valid is None else cut_window(valid, view)
    scale = tf.ones([2])
    if view.resizes:
        scale = view.zoom[::-1]
        flow = resize(flow, view.window, view)
        if valid is not None:
            weight = resize(valid, view.window, view)
            known = weight >= 0.249 * tf.reduce_prod(tf.minimum(scale, 1.0))
            flow, valid = (
                tf.where(known, tf.math.divide_no_nan(flow, weight), 0.0),
                tf.cast(known, tf.uint8),
            )
    if valid is None:
        valid = tf.ones([flow.shape[0], *view.scaled, 1], tf.uint8)
    flow = _frame(flow, view)
    flips = (view.flip_columns, view.flip_rows)
    if view.resizes or not is_static(*flips) or any(flips):
        factors = scale * tf.stack([1 - 2 * real(flipped) for flipped in flips])
        rows = tf.reshape(flow, [-1, view.output[1] * 2]) * tf.tile(factors, [view.output[1]])
        flow = _with_size(rows, flow, view.output)
    return flow, _frame(valid, view)


def view_boxes(boxes: tf.Tensor, view: View) -> tf.Tensor:
    """Moves [N, 4] y1,x1,y2,x2 from source pixels to output pixels, and clips them."""
    offset, scaled, output = map(as_vector, (view.offset, view.scaled, view.output))
    points = view.moved(tf.reshape(boxes, [-1, 2, 2]))
    points = tf.clip_by_value(points, tf.maximum(offset, 0), tf.minimum(offset + scaled, output))
    flips = tf.stack([view.flip_rows, view.flip_columns])
    return tf.reshape(tf.where(flips, output - points[:, ::-1], points), [-1, 4])
