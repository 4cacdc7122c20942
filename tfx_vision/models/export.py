"""A trained model as a SavedModel that takes encoded images."""

import numpy as np
import tensorflow as tf

from tfx_vision.errors import UsageError
from tfx_vision.inputs.normalization import Scaling
from tfx_vision.inputs.reader import Batch
from tfx_vision.inputs.serving import model_inputs, preprocess, request_specs
from tfx_vision.models.reference import ReferenceModel


def export_model(model: ReferenceModel, scaling: Scaling, folder: str) -> None:
    """`serving_default` predicts; `preprocess` gives the evaluation batch for the same bytes."""
    reader = model.reader
    specs = request_specs(reader)

    def predict(**requests: tf.Tensor) -> Batch:
        inputs = preprocess(reader, requests)
        return model({name: inputs[name] for name in specs})

    def prepare(**requests: tf.Tensor) -> Batch:
        return model_inputs(reader, requests, scaling)

    module = tf.Module()
    module.weights = [variable.value for variable in model.variables]
    # The dataset beside it may be converted again, with other ids.
    module.class_names = tf.Variable(reader.data.labels.names, dtype=tf.string, trainable=False)
    signatures = {
        name: tf.function(function, autograph=False).get_concrete_function(**specs)
        for name, function in (("serving_default", predict), ("preprocess", prepare))
    }
    tf.saved_model.save(
        module, folder, signatures, tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    )


def load_weights(model: ReferenceModel, folder: str) -> None:
    """From an earlier export."""
    earlier = tf.saved_model.load(folder)
    weights = list(getattr(earlier, "weights", ()))
    names = [name.decode() for name in np.asarray(getattr(earlier, "class_names", ()))]
    fits = [tuple(each.shape) for each in weights] == [
        tuple(each.shape) for each in model.variables
    ]
    if not fits or names != model.reader.data.labels.names:
        raise UsageError(
            f"{folder} is not this task's reference model for these classes and options. "
            "Leave base_model out, or load it in a run_fn of your own."
        )
    for variable, value in zip(model.variables, weights, strict=True):
        variable.assign(value.numpy())
