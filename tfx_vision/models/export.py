"""A trained model as a SavedModel that takes encoded images."""

import tensorflow as tf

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
    signatures = {
        name: tf.function(function, autograph=False).get_concrete_function(**specs)
        for name, function in (("serving_default", predict), ("preprocess", prepare))
    }
    tf.saved_model.save(
        module, folder, signatures, tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    )
