"""Run an export in its own runtime, with neither TensorFlow nor this package: FOLDER REQUESTS.npz ANSWERS.npz

A request's arrays are named NUMBER/SIGNATURE/INPUT. An answer is named NUMBER, and is text if the runtime refused.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np


def run(folder, signature, inputs):
    if (folder / "model.tflite").exists():
        from ai_edge_litert.interpreter import Interpreter

        return Interpreter(str(folder / "model.tflite")).get_signature_runner(signature)(**inputs)["images"]
    from onnxruntime import InferenceSession

    name = "model" if signature == "serving_default" else signature
    return InferenceSession(folder / f"{name}.onnx").run(None, inputs)[0]


if __name__ == "__main__":
    sys.modules.update(tensorflow=None, keras=None, ivi_tf=None)
    requests, answers = defaultdict(dict), {}
    for key, array in np.load(sys.argv[2]).items():
        number, signature, name = key.split("/")
        requests[number, signature][name] = array
    for (number, signature), inputs in requests.items():
        try:
            answers[number] = run(Path(sys.argv[1]), signature, inputs)
        except Exception as error:
            answers[number] = str(error)
    np.savez(sys.argv[3], **answers)
