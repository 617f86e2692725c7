"""What every part of the engine needs from its array library."""

from collections.abc import Callable
from typing import Any, Generic, TypeAlias, TypeVar

import scipy.linalg
from array_api_compat import array_namespace, device, is_numpy_array

Array: TypeAlias = Any
T = TypeVar("T")


class lazy(Generic[T]):
    """A property computed once.

    Python 3.11's ``functools.cached_property`` holds one lock for all instances, which would
    make worker threads take turns.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value


def batches(count: int, size: float) -> list[slice]:
    """Cut ``range(count)`` into the fewest even slices of at most ``size`` (and at least 1)."""
    parts = -(-count // max(int(size), 1))
    return [slice(count * k // parts, count * (k + 1) // parts) for k in range(parts)]


def like(values: Any, other: Array) -> Array:
    """``values`` in the library, on the device and with the type of ``other``."""
    return array_namespace(other).asarray(values, dtype=other.dtype, device=device(other))


def positions(count: int, other: Array) -> Array:
    """``arange(count)`` on the device of ``other``."""
    return array_namespace(other).arange(count, device=device(other))


def divide(top: Array, bottom: Array) -> Array:
    """``top / bottom``, and 0 where ``bottom`` is not positive."""
    xp = array_namespace(top, bottom)
    return top / xp.where(bottom > 0, bottom, xp.inf)


def add_to_diagonal(matrix: Array, amount: Any) -> Array:
    """Add ``amount`` to the diagonal of each matrix, in place."""
    diagonal = positions(matrix.shape[-1], matrix)
    matrix[..., diagonal, diagonal] += amount
    return matrix


def positive_solver(matrix: Array) -> Callable[[Array], Array]:
    """Factor a stack (cell, k, k) of positive definite matrices, to solve for (cell, k, column)."""
    xp = array_namespace(matrix)
    if not is_numpy_array(matrix):  # the array API has no triangular solve
        return xp.linalg.inv(matrix).__matmul__
    factors = xp.linalg.cholesky(matrix.mT)

    def solve(right: Array) -> Array:
        right = xp.broadcast_to(right, (*factors.shape[:2], right.shape[-1]))
        pairs = zip(factors, right, strict=True)
        return xp.stack([scipy.linalg.lapack.dpotrs(f.T, r)[0] for f, r in pairs])

    return solve
