"""Runs one `OffTheGpu` executor for its parent, which sends the job and reads the result."""

import os
import pickle
import sys

from tfx.types import artifact_utils

from tfx_vision.errors import VisionError


def main() -> None:
    with os.fdopen(os.dup(1), "wb") as to_parent:
        os.dup2(2, 1)
        kind, context, inputs, outputs, properties = pickle.load(sys.stdin.buffer)
        outputs = artifact_utils.parse_artifact_dict(outputs)
        try:
            kind(context).work(artifact_utils.parse_artifact_dict(inputs), outputs, properties)
        except VisionError as error:
            pickle.dump(error, to_parent)
        else:
            pickle.dump(artifact_utils.jsonify_artifact_dict(outputs), to_parent)


if __name__ == "__main__":
    main()
