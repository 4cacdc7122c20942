"""Importing the TF1 loaders' records, and being read by them."""

import numpy as np
import pytest
import tensorflow as tf

import tfx_vision
from tests.support import batches, encoded, examples, photo, records, triplet_frames, write


def save(path, rows, compression=""):
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for row in rows:
            example = tf.train.Example()
            for key, values in row.items():
                feature = example.features.feature[key]
                (
                    feature.bytes_list if isinstance(values[0], bytes) else feature.int64_list
                ).value.extend(values)
            writer.write(example.SerializeToString())
    return path


def triplet(video, start):
    red_as_bgr = encoded(np.full((16, 16, 3), (0, 0, 255), np.uint8), "JPEG")
    frames = {f"frames/frame{name}": [red_as_bgr] for name in "0T1"}
    return frames | {"frames/frameNos": [start, start + 1, start + 2], "frames/videoName": [video]}


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_triplets_need_their_channel_order_and_split_by_video(convert, raw, compression):
    for shard in range(2):
        save(
            raw / f"train-0000{shard}-of-00002",
            [triplet(b"v%d" % v, 6 * shard + n) for v in range(6) for n in (0, 3)],
            compression,
        )
    with pytest.raises(tfx_vision.UsageError, match="--channel-order"):
        convert("triplets", raw, layout="tfrecords")
    dataset = convert("triplets", raw, layout="tfrecords", channel_order="bgr")
    assert all(np.abs(frame - (255, 0, 0)).max() < 4 for frame in triplet_frames(dataset))
    train, held_out = (
        {r["frames/videoName"] for r in records(dataset, split)} for split in ("train", "eval")
    )
    assert sum(dataset.counts.values()) == 24 and held_out and not train & held_out


def test_a_cut_file_keeps_the_records_before_the_cut(convert, raw):
    path = save(raw / "train.tfrecord", [triplet(b"v", 3 * n) for n in range(4)])
    write(path, path.read_bytes()[:-10])
    dataset = convert("triplets", raw, channel_order="rgb")
    assert (dataset.counts, dataset.rejects()[0].partial) == ({"train": 3}, True)


def test_segmentation_records_keep_their_splits(convert, raw):
    mask = np.arange(48 * 64).reshape(48, 64).astype(np.uint8) % 5
    for seed, split in enumerate(("train", "valid")):
        row = {
            "image/encoded": [encoded(photo(seed), "JPEG")],
            "image/format": [b"jpg"],
            "gt/encoded": [encoded(mask)],
            "gt/format": [b"png"],
        }
        save(raw / f"test_run_{split}_0.tfrecord", [row])
    dataset = convert("segmentation", raw)
    assert dataset.counts == {"train": 1, "eval": 1}
    assert (examples(dataset, split="eval")[0]["label"][..., 0] == mask).all()


@pytest.mark.parametrize("one_value", [True, False])
def test_flow_records_keep_their_vectors_though_frames_shrink(convert, raw, one_value):
    frames = np.stack([photo(seed, (80, 120)) for seed in range(20)])
    motion = np.random.default_rng(0).normal(size=(19, 40, 60, 2)).astype("<f4")
    fields = [motion.tobytes()] if one_value else [field.tobytes() for field in motion]
    save(
        raw / "a.tfrecords",
        [{"video": [encoded(f, "JPEG") for f in frames], "motion": fields, "label": [1]}],
    )
    (batch,) = batches(convert("flow", raw), pad_to=(40, 64))
    assert (batch["motion"][0, :, :, :60] == motion[:15]).all() and batch["label"].tolist() == [1]
    decoded = [
        tf.io.decode_jpeg(encoded(f, "JPEG"), dct_method="INTEGER_ACCURATE") for f in frames[:16]
    ]
    np.testing.assert_allclose(
        batch["video"][0, :, :, :60] * 255, tf.image.resize(decoded, (40, 60)), atol=0.51
    )


@pytest.mark.parametrize(
    ("task", "pictures"),
    [
        ("triplets", ["frames/frame0", "frames/frameT", "frames/frame1"]),
        ("segmentation", ["image/encoded", "gt/encoded"]),
    ],
)
def test_a_tf1_style_reader_parses_our_shards(sample, task, pictures):
    _, dataset = sample(task)
    spec = {key: tf.io.FixedLenFeature([], tf.string) for key in (*pictures, "image/format")}
    shards = tf.data.TFRecordDataset(tf.io.gfile.glob(dataset.file("Split-train/train-*")))
    parsed = tf.io.parse_single_example(next(iter(shards)), spec)
    assert parsed["image/format"] == b"jpeg"
    assert {tuple(tf.io.decode_image(parsed[key]).shape[:2]) for key in pictures} == {(64, 96)}
