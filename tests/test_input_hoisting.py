import numpy as np
import pytest
import tensorflow as tf

from tests.support import batches, photo, python
from tfx_vision.inputs.draws import Draws, units_of
from tfx_vision.inputs.fetching import Share, fetch
from tfx_vision.inputs.hoisting import Hoisted
from tfx_vision.inputs.order import Order
from tfx_vision.inputs.pipeline import open_reader
from tfx_vision.samples.files import save_image
from tfx_vision.schemas.tasks import TASK_NAMES

COUNT = 12


def assert_batch_equals_eager_examples(dataset, **options):
    """Eager execution runs a task's code as it is written, with no graph to split."""
    reader = open_reader(dataset, "train", **options)
    order = Order(reader.data.examples, COUNT, seed=0, shuffle=True)
    rows, _, units, _ = fetch(
        reader, order, Share.of(COUNT, None), range(1), COUNT
    ).get_single_element()
    (batch,) = batches(
        dataset, 1, batch_size=COUNT, augment=reader.steps, normalize=False, **options
    )
    for place in range(COUNT):
        records = [reader.parse({key: row[key][place] for key in row}) for row in rows]
        for key, value in reader.example(records, Draws(units[place], reader.steps)).items():
            if value.dtype == tf.float32:
                np.testing.assert_allclose(batch[key][place], value, atol=1e-4, err_msg=key)
            else:
                np.testing.assert_array_equal(batch[key][place], value, key)


@pytest.mark.parametrize("task", TASK_NAMES)
def test_batches_equal_the_tasks_code_run_on_each_example(sample, task):
    assert_batch_equals_eager_examples(
        sample(task)[1], **({} if task == "tracking" else {"size": (20, 28)})
    )


@pytest.fixture
def mixed(convert, raw):
    for number, size in enumerate([(20, 28), (160, 224), (97, 61), (12, 300), (80, 112)] * 2):
        save_image(raw / "a" / f"{number}.{'png' if number % 3 else 'jpg'}", photo(number, size))
    return convert("classification", raw, splits="train=1")


def test_so_do_those_of_mixed_sizes_and_codecs(mixed):
    assert_batch_equals_eager_examples(mixed, size=(20, 28))


def test_an_example_does_not_depend_on_its_place_in_a_chunk(mixed):
    shared = {"size": (20, 28), "training": True, "epochs": 60}
    whole, late = (
        np.concatenate([batch["image"] for batch in batches(mixed, **shared, **options)])
        for options in ({"batch_size": 200}, {"batch_size": 3, "start_step": 1})
    )
    assert (whole[3:] == late).all()


def test_only_small_exact_arithmetic_moves_to_the_chunk():
    def function(side, text):
        start = side // 2 + 1
        return {
            "part": tf.strings.substr(text, start, side),
            "root": tf.sqrt(tf.cast(side, tf.float32)),
            "sliced": tf.constant([5, 6, 7, 8])[start],
        }

    chunks = tf.data.Dataset.from_tensors(([1, 4], ["abcdefgh", "stuvwxyz"]))
    hoisted = Hoisted(function, chunks.element_spec)
    rows = chunks.map(hoisted.for_chunk).unbatch()
    found = rows.map(hoisted.for_example).batch(2).get_single_element()
    assert {key: value.numpy().tolist() for key, value in found.items()} == {
        "part": [b"b", b"vwxy"],
        "root": [1, 2],
        "sliced": [6, 8],
    }
    graph = hoisted.for_example.graph
    left = {op.type for op in graph.get_operations()} - {"Const", "Identity", "Placeholder"}
    assert left == {"Substr", "Sqrt", "StridedSlice"}


def test_a_users_function_can_be_debugged_eagerly(mixed):
    script = (
        "import sys, tensorflow as tf, tfx_vision\n"
        "tf.data.experimental.enable_debug_mode()\n"
        "def show(example, seed):\n"
        "    if tf.executing_eagerly():\n"
        "        print(example['image'].numpy().shape)\n"
        "    return example\n"
        "next(iter(tfx_vision.input_fn(sys.argv[1], batch_size=1, size=(4, 6), augment=show)))"
    )
    assert python(script, mixed.path).startswith("(4, 6, 3)")


def test_draws_are_uniform_and_independent_of_each_other_and_of_neighbours():
    seeds = np.stack(np.divmod(np.arange(40_000), 20_000), 1)
    units = units_of(seeds).numpy()
    assert units.min() >= 0 and units.max() < 1
    evenly = np.linspace(0, 1, len(units))[:, None]
    assert np.abs(np.sort(units, 0) - evenly).max() < 0.012
    related = np.hstack([units[:19_999], units[1:20_000], units[20_000:-1]])
    assert np.abs(np.corrcoef(related.T) - np.eye(related.shape[1])).max() < 0.035
