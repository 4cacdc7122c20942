"""Tuned tf.data ports of the TF1 loaders, and the usual readers of the other two tasks.

They read the same shards as `input_fn`, so that only the reader differs.
"""

import numpy as np
import tensorflow as tf

TEXT = tf.io.FixedLenFeature([], tf.string)
MEAN, STD = (123.68, 116.78, 103.94), (58.395, 57.12, 57.375)


def _numbers(length, dtype=tf.int64):
    return (
        tf.io.FixedLenSequenceFeature([], dtype, True)
        if length is None
        else tf.io.FixedLenFeature([length], dtype)
    )


def triplets(record, crop):
    features = tf.io.parse_single_example(record, {f"frames/frame{name}": TEXT for name in "0T1"})
    frames = tf.image.random_crop(
        tf.stack([tf.io.decode_jpeg(data, 3) for data in features.values()]), [3, *crop, 3]
    )
    frames = tf.cond(
        tf.random.uniform([]) < 0.5, lambda: tf.image.flip_left_right(frames), lambda: frames
    )
    return tuple(tf.unstack(tf.image.convert_image_dtype(frames, tf.float32)))


def segmentation(record, size, **_):
    features = tf.io.parse_single_example(record, {"image/encoded": TEXT, "gt/encoded": TEXT})
    image = tf.image.resize(tf.io.decode_png(features["image/encoded"], 3), size)
    label = tf.image.resize(tf.io.decode_png(features["gt/encoded"], 1), size, "nearest")
    return (image - MEAN) / STD, tf.cast(label, tf.int64)


def flow(record, pad_to, **_):
    spec = {
        "video": _numbers(16, tf.string),
        "motion": _numbers(15, tf.string),
        "label": _numbers(1),
    }
    features = tf.io.parse_single_example(record, spec)
    video = tf.map_fn(
        lambda data: tf.io.decode_jpeg(data, 3), features["video"], fn_output_signature=tf.uint8
    )
    motion = tf.reshape(tf.io.decode_raw(features["motion"], tf.float32), [15, 40, 60, 2])
    clip = tf.image.resize(video, (40, 60)) / 255, motion
    return *(tf.image.pad_to_bounding_box(part, 0, 0, *pad_to) for part in clip), features["label"]


def thumbnails(record):
    features = tf.io.parse_single_example(
        record, {"image/encoded": TEXT, "thumbnail/box": _numbers(4)}
    )
    image = tf.io.decode_jpeg(features["image/encoded"], 3)
    corner = ([650, 800] - tf.shape(image)[:2]) // 2
    canvas = tf.image.pad_to_bounding_box(image, corner[0], corner[1], 650, 800)
    return tf.image.convert_image_dtype(canvas, tf.float32), tf.cast(
        features["thumbnail/box"], tf.int32
    ) + tf.tile(corner, [2])


def classification(record, size):
    features = tf.io.parse_single_example(
        record, {"image/encoded": TEXT, "image/class/label": _numbers(1)}
    )
    start, extent, _ = tf.image.sample_distorted_bounding_box(
        tf.image.extract_jpeg_shape(features["image/encoded"]),
        tf.zeros([0, 0, 4]),
        min_object_covered=0,
        area_range=(0.08, 1),
        use_image_if_no_bounding_boxes=True,
    )
    image = tf.io.decode_and_crop_jpeg(
        features["image/encoded"], tf.concat([start[:2], extent[:2]], 0), 3
    )
    return (tf.image.resize(tf.image.random_flip_left_right(image), size) - MEAN) / STD, features[
        "image/class/label"
    ]


def boxes(record, size):
    edges = [f"image/object/bbox/{edge}" for edge in ("ymin", "xmin", "ymax", "xmax")]
    features = tf.io.parse_single_example(
        record, {"image/encoded": TEXT} | dict.fromkeys(edges, _numbers(None, tf.float32))
    )
    image = tf.image.resize(tf.io.decode_jpeg(features["image/encoded"], 3), size) / 255
    y1, x1, y2, x2 = (features[edge] for edge in edges)
    image, corners = tf.cond(
        tf.random.uniform([]) < 0.5,
        lambda: (tf.image.flip_left_right(image), [y1, 1 - x2, y2, 1 - x1]),
        lambda: (image, [y1, x1, y2, x2]),
    )
    return image, tf.pad(tf.stack(corners, 1) * (size * 2), [[0, 7 - tf.size(y1)], [0, 0]])


def _siamese(data, side):
    stretched = tf.cast(tf.round(255 * tf.random.uniform([], 0.95, 1.05)), tf.int32)
    image = tf.image.resize(tf.io.decode_jpeg(data, 3), (stretched, stretched))
    instance = tf.image.random_crop(
        tf.image.resize_with_crop_or_pad(image, 247, 247), [239, 239, 3]
    )
    return instance if side == 239 else tf.image.resize_with_crop_or_pad(instance, side, side)


def batches(task, files, batch_size, options):
    if task == "tracking":
        # That loader reads one file per crop. Here they are even in memory.
        crops = tf.data.TFRecordDataset(files).map(
            lambda r: tf.io.parse_single_example(r, {"image/encoded": TEXT})["image/encoded"]
        )
        data = np.array(list(crops.as_numpy_iterator()), object)
        pairs = tf.data.Dataset.from_tensor_slices((data, np.roll(data, 3))).shuffle(1000).repeat()
        examples = pairs.map(
            lambda a, b: (_siamese(a, 127), _siamese(b, 239)), tf.data.AUTOTUNE, deterministic=False
        )
    else:
        shards = tf.data.Dataset.from_tensor_slices(files).shuffle(len(files)).repeat()
        records = shards.interleave(
            tf.data.TFRecordDataset, 4, num_parallel_calls=tf.data.AUTOTUNE, deterministic=False
        )
        examples = records.shuffle(64).map(
            lambda record: globals()[task](record, **options), tf.data.AUTOTUNE, deterministic=False
        )
    return examples.batch(batch_size, drop_remainder=True).prefetch(tf.data.AUTOTUNE)
