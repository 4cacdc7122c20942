"""What every task promises."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import tfx_vision
from tests.support import ROOT, batches, contents, records
from tfx_vision.schemas.tasks import TASK_NAMES
from tfx_vision.schemas.tfdv import build_schema, parse_schema

pytestmark = pytest.mark.parametrize("task", TASK_NAMES)

BATCH_KEYS = {
    "triplets": "frame0 frameT frame1 video_name frame_nos",
    "segmentation": "image label",
    "flow": "video motion valid label",
    "thumbnails": "image gt_bbox thumbnail_dim ratio meta name",
    "tracking": "exemplar instance",
    "boxes": "image boxes classes box_mask",
    "classification": "image label",
}


def test_records_agree_with_the_schema_manifest_facts_and_index(sample, task):
    _, dataset = sample(task)
    schema = parse_schema(Path(dataset.file("schema.pbtxt")).read_bytes(), "")
    pixel_keys = {feature.name for feature in schema.feature if feature.HasField("image_domain")}
    for split, info in dataset.manifest.splits.items():
        assert len(records(dataset, split)) == info.records
        for shard in info.shards:
            whole, facts, index = map(dataset.file, shard.paths(split))
            stored, bare = (
                list(tf.data.TFRecordDataset(path).as_numpy_iterator()) for path in (whole, facts)
            )
            offsets = np.fromfile(index, "<i8").reshape(shard.records, -1)[:, 0]
            assert (
                offsets.tolist()
                == np.cumsum([0] + [len(data) + 16 for data in stored[:-1]]).tolist()
            )
            features, fact_features = (
                tf.train.Example.FromString(data[-1]).features.feature for data in (stored, bare)
            )
            assert dict(fact_features) == {
                key: value for key, value in features.items() if key not in pixel_keys
            }
            assert set(features) == {feature.name for feature in schema.feature}
            for feature in schema.feature:
                kind = features[feature.name].WhichOneof("kind")
                assert kind == {1: "bytes_list", 2: "int64_list", 3: "float_list"}[feature.type]
                assert all(
                    len(getattr(features[feature.name], kind).value) == dim.size
                    for dim in feature.shape.dim
                )


def test_splits_are_disjoint_and_ids_unique(sample, task):
    _, dataset = sample(task)
    train, held_out = (
        {r["source/group"] for r in records(dataset, split)} for split in ("train", "eval")
    )
    assert train and held_out and not train & held_out
    assert len({r["source/id"] for r in records(dataset)}) == sum(dataset.counts.values())


def test_one_worker_on_a_copy_gives_the_same_bytes_in_the_same_files(sample, task, tmp_path):
    source, dataset = sample(task)
    copy = shutil.copytree(source if source.is_dir() else source.parent, tmp_path / "copy")
    again = tfx_vision.convert(
        task, copy if source.is_dir() else copy / source.name, tmp_path / "out", workers=1
    )
    assert contents(again) == contents(dataset)


def test_evaluation_sees_each_example_once_with_static_shapes(sample, task):
    _, dataset = sample(task)
    stream = tfx_vision.input_fn(dataset, "eval", 7)
    assert {"id", "weight", *BATCH_KEYS[task].split()} <= set(stream.element_spec)
    assert all(
        spec.shape.is_fully_defined() and spec.shape[0] == 7
        for spec in stream.element_spec.values()
    )
    found = list(stream.as_numpy_iterator())
    seen = sorted(name for batch in found for name in batch["id"][batch["weight"] == 1])
    assert seen == sorted({r.get("track/name", r["source/id"]) for r in records(dataset, "eval")})
    assert len(found) == len(stream) == dataset.steps_per_epoch(7, "eval")


def test_training_is_the_same_for_any_threads_workers_and_resume(sample, task):
    _, dataset = sample(task)
    options = {"batch_size": 4, "seed": 3, "normalize": False}
    whole = batches(dataset, 5, threads=1, **options)[3:]
    contexts = [tf.distribute.InputContext(2, worker, 2) for worker in (0, 1)]
    halves = [
        batches(dataset, 2, start_step=3, threads=8, input_context=context, **options)
        for context in contexts
    ]
    for batch, *parts in zip(whole, *halves, strict=True):
        for key, value in batch.items():
            assert (np.concatenate([part[key] for part in parts]) == value).all(), key


def test_raw_codec_reads_as_png_does(sample, task, tmp_path):
    source, _ = sample(task)
    limit = {"max_per_video": 1} if task in ("triplets", "flow", "tracking") else {}
    raw, png = (
        batches(
            tfx_vision.convert(task, source, tmp_path / codec, codec=codec, **limit),
            1,
            batch_size=4,
            normalize=False,
        )[0]
        for codec in ("raw", "png")
    )
    assert all((raw[key] == png[key]).all() for key in png)


def test_the_checked_in_schema_matches_the_declaration(task):
    path = ROOT / "tfx_vision" / "schemas" / f"{task}.pbtxt"
    assert parse_schema(path.read_bytes(), "") == build_schema(task), "run scripts/generate.py"


def test_a_newer_format_is_refused_by_name(sample, task, tmp_path):
    manifest = json.loads(Path(sample(task)[1].file("manifest.json")).read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"format_version": 2}))
    with pytest.raises(tfx_vision.DataError, match="Upgrade"):
        tfx_vision.open_dataset(tmp_path)
