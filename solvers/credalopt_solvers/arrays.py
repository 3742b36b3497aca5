"""Array types of the solver layer."""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
MatrixLike = ArrayLike | sparse.sparray | sparse.spmatrix


def spread(values: ArrayLike, shape: int | tuple[int, ...]) -> Floats:
    """A new flat array of `values` broadcast to `shape`."""
    array = np.empty(shape)
    array[...] = values
    return array.ravel()


def as_indices(values: ArrayLike) -> Indices:
    array = np.asarray(values)
    if array.size and array.dtype.kind not in "iu":
        raise ValueError(f"Indices must be integers, not {array.dtype}.")
    return array.astype(np.int64, copy=False)


def as_csr(matrix: MatrixLike) -> "sparse.csr_array[np.float64]":
    """The matrix by rows, with repeated entries summed. The argument is left as it is."""
    if isinstance(matrix, sparse.csr_array) and matrix.dtype == np.float64 and matrix.has_canonical_format:
        return matrix
    rows: sparse.csr_array[np.float64] = sparse.csr_array(cast(Any, matrix), dtype=np.float64, copy=True)
    rows.sum_duplicates()
    return rows
