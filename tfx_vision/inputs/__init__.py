"""`input_fn`: index, order, decoding, geometry and normalisation, all inside the tf.data graph."""
