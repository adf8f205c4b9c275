"""Reading pickles as data: NumPy arrays and plain values come out, and nothing in the file is run."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ivi_tf.core.errors import UserError


class _Dtype:
    """Stands in for numpy.dtype, whose own state could flag raw bytes as pointers to objects."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "biuf":
            raise pickle.UnpicklingError(f"it holds an array of {self.dtype}, not of numbers")

    def __setstate__(self, state: tuple) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def _bytes(data: str | bytes, _encoding: str = "latin1") -> bytes:
    return data.encode("latin1") if isinstance(data, str) else data


class _Array(np.ndarray):
    def __setstate__(self, state: tuple) -> None:  # type: ignore[override]
        _, shape, dtype, fortran, data = state
        super().__setstate__((1, shape, dtype.dtype, fortran, _bytes(data)))


_NUMPY = {
    "dtype": _Dtype,
    "ndarray": None,  # Only ever an argument of _reconstruct.
    "_reconstruct": lambda *_: _Array(0),
    "scalar": lambda dtype, data: np.frombuffer(_bytes(data), dtype.dtype)[0],
    "_frombuffer": lambda data, dtype, shape, order: np.frombuffer(data, dtype.dtype).reshape(shape, order=order),
}


def load(path: Path, classes: Mapping[tuple[str, str], type] = {}) -> Any:
    """The content of a pickle. `classes` gives inert stand-ins for the (module, name) pairs that it may mention."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if (module, name) in classes:
                return classes[module, name]
            if module.partition(".")[0] == "numpy" and name in _NUMPY:
                return _NUMPY[name]
            if (module, name) == ("_codecs", "encode"):
                return _bytes
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, and we never run code from a file")

    with path.open("rb") as file:
        try:
            return Unpickler(file, encoding="latin1").load()
        except UserError:
            raise
        except Exception as error:  # A damaged pickle can raise nearly anything.
            raise UserError(f"{path} cannot be read as a pickle of plain data: {error}. Get a fresh copy.") from error
