"""Data sets from the HDF5 files of NVIDIA's first, Theano, release."""

from functools import partial
from pathlib import Path

import h5py
import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.data.annotations import Annotations, matrix_annotations
from ivi_tf.data.records import RESOLUTIONS
from ivi_tf.data.side_files import read_array
from ivi_tf.data.writer import Batch, check_output, stored_order, write_dataset


def _load(source: Path, key: str, indices: np.ndarray) -> Batch:
    with h5py.File(source) as file:
        planes = file[key]
        return Batch(np.stack([planes[index] for index in indices]).transpose(0, 2, 3, 1))


def create_from_hdf5(out: Path, source: Path, shuffle: bool = True) -> None:
    check_output(out)
    try:
        with h5py.File(source) as file:
            shapes = {
                key: array.shape
                for key, array in file.items()
                if key.startswith("data") and isinstance(array, h5py.Dataset) and array.dtype == np.uint8
            }
    except OSError as error:
        raise UserError(f"{source} cannot be read as HDF5 ({error}). Check the name, or copy it again.") from error
    image_shapes = [(channels, resolution, resolution) for channels in (1, 3) for resolution in RESOLUTIONS]
    usable = [key for key, shape in shapes.items() if shape[1:] in image_shapes]
    if not usable:
        raise UserError(
            f"{source} has no array data* of uint8 [count, 1 or 3, R, R], with R a power of two. "
            "Save the images as files, and use create_from_images."
        )
    key = max(usable, key=lambda key: shapes[key][3])
    count, channels, resolution, _ = shapes[key]
    check_output(out, resolution, count, channels)
    order = stored_order(count, shuffle)
    labels = source.with_name(f"{source.stem}-labels.npy")
    annotations = matrix_annotations(read_array(labels, count, 2)[order]) if labels.exists() else Annotations()
    write_dataset(out, order, partial(_load, source, key), resolution, channels, annotations)
