import numpy as np
import pytest
import tensorflow as tf

import tfx_vision
from tests.support import batches, encoded, examples, photo
from tfx_vision.inputs.cache import PictureCache
from tfx_vision.samples.files import save_image
from tfx_vision.schemas.tasks import TASK_NAMES


@pytest.mark.parametrize("task", TASK_NAMES)
def test_cached_batches_equal_decoded_ones_in_every_epoch(sample, task):
    _, dataset = sample(task)
    options = {"split": "eval", "batch_size": 4, "training": True, "epochs": 2}
    plain, cached = (batches(dataset, cache_mb=limit, **options) for limit in (None, 1))
    np.testing.assert_equal(cached, plain)


def test_the_cache_keeps_what_fits_and_decodes_the_rest_again():
    cache, decoded = PictureCache(limit=2 * 48 * 64 * 3 + 1), []
    pictures = [photo(seed) for seed in range(4)]

    def decode(data):
        decoded.append(data)
        return tf.io.decode_png(data)

    for picture in pictures * 2:
        values = cache.decoded(encoded(picture), decode, tf.uint8, 3)
        assert (values.numpy() == picture.ravel()).all()
    assert decoded == [encoded(picture) for picture in pictures + pictures[2:]]


@pytest.mark.parametrize("highest", [3, 300])
def test_one_file_as_both_image_and_mask_is_cached_as_each(convert, raw, highest):
    ids = np.resize(np.arange(3, dtype=np.uint8), (6, 8))
    for folder in ("images", "masks"):
        save_image(raw / folder / "a.png", ids)
    save_image(raw / "images" / "b.png", ids)
    (raw / "masks" / "b.png").write_bytes(encoded(np.full((6, 8), highest, np.uint16)))
    dataset = convert("segmentation", raw, splits="train=1")
    found = examples(dataset, epochs=2, normalize=False, cache_mb=1)
    assert len(found) == 4
    for example in found:
        assert (example["image"] == ids[..., None]).all()
        assert (example["label"][..., 0] == (ids if b"a.png" in example["id"] else highest)).all()


def test_each_replica_reads_through_the_cache(sample):
    _, dataset = sample("classification")
    strategy = tf.distribute.MirroredStrategy(["CPU:0"])
    with strategy.scope():
        plain, cached = (
            next(iter(tfx_vision.distributed_input(strategy, dataset, cache_mb=limit)))["image"]
            for limit in (None, 10)
        )
    assert (plain.numpy() == cached.numpy()).all()
