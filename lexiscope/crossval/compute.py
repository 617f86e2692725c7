"""Where work runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

T = TypeVar("T")


@dataclass(frozen=True)
class Compute:
    """Says where work runs. It never changes a result beyond rounding.

    Parameters
    ----------
    n_jobs
        The number of cores to use; -1 is all of them, as in joblib.
    progress
        Whether work that takes more than two seconds shows a progress bar.
    """

    n_jobs: int = -1
    progress: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.n_jobs, Integral) or self.n_jobs == 0:
            raise ValueError(f"n_jobs must be a number of cores or -1, not {self.n_jobs!r}.")

    @property
    def cores(self) -> int:
        return self.n_jobs if self.n_jobs > 0 else max(joblib.cpu_count() + 1 + self.n_jobs, 1)

    def map(self, function: Callable[[Any], T], tasks: Sequence[Any]) -> Iterator[T]:
        """Results in order. Threads take a task each, and BLAS gets only the cores left over."""
        workers = min(self.cores, len(tasks))
        # Once it has freed a block this large, glibc keeps scratch arrays for reuse. Otherwise it
        # returns them to the kernel at once, and page faults take more time than the arithmetic.
        np.empty(4_000_000)
        with _libraries().limit(limits=self.cores // workers, user_api="blas"):
            run = joblib.Parallel(workers, backend="threading", return_as="generator")
            yield from run(map(joblib.delayed(function), tasks))


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
