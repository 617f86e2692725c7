"""Factorizations of stacks of symmetric matrices, in the precision of their input."""

import numpy as np
import scipy.linalg
from array_api_compat import is_numpy_array

from lexiscope.engine.arrays import Array, lazy, namespace

# numpy.linalg works in double precision whatever it is given, and scipy.linalg holds the GIL.
# The routines underneath numpy.linalg do neither.
_KERNELS = np.linalg._umath_linalg
FEW_COLUMNS = 16


def eigh(matrix: Array) -> tuple[Array, Array]:
    """Eigenvalues from the smallest, and eigenvectors as columns."""
    solve = _KERNELS.eigh_up if is_numpy_array(matrix) else namespace(matrix).linalg.eigh
    values, vectors = solve(matrix.mT)
    return values, vectors


def inverse(matrix: Array) -> Array:
    """The inverse of each matrix."""
    return (_KERNELS.inv if is_numpy_array(matrix) else namespace(matrix).linalg.inv)(matrix)


class PositiveSystem:
    """Solves a stack (cell, k, k) of positive definite systems for ([cell,] k, column)."""

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix

    @lazy
    def inverse(self) -> Array:
        return inverse(self.matrix)

    @lazy
    def factors(self) -> Array:
        return _KERNELS.cholesky_lo(self.matrix.mT, out=np.empty_like(self.matrix).mT)

    def solve(self, right: Array) -> Array:
        if right.shape[-1] > FEW_COLUMNS or not is_numpy_array(right):
            return self.inverse @ right
        triangular = scipy.linalg.get_blas_funcs("trsv", dtype=self.matrix.dtype)
        columns = np.broadcast_to(right, (*self.matrix.shape[:2], right.shape[-1])).mT.copy()
        for factor, cell in zip(self.factors, columns, strict=True):
            for column in cell:
                column[:] = triangular(
                    factor, triangular(factor, column, lower=1), lower=1, trans=1
                )
        return columns.mT
