"""Ridge regression with an intercept, for one set of training rows and many targets."""

from array_api_compat import array_namespace

from lexiscope.engine.arrays import Array, add_to_diagonal, lazy, positions, positive_solver
from lexiscope.engine.training import Training


def kernel_spectrum(kernel: Array) -> tuple[Array, Array]:
    """K = U diag(s) Uᵀ for a centred kernel, with U spanning the complement of the constant.

    Giving the constant vector a negative eigenvalue sets it apart from K's other null vectors.
    """
    xp = array_namespace(kernel)
    rows = kernel.shape[-1]
    shift = (xp.linalg.trace(kernel)[..., None, None] / rows + 1) / rows
    values, vectors = xp.linalg.eigh(kernel - shift)
    return xp.clip(values[..., 1:], min=0.0), vectors[..., 1:]


def _centred_columns(y: Array) -> tuple[Array, Array]:
    xp = array_namespace(y)
    columns = xp.reshape(y, (y.shape[0], -1))
    mean = xp.mean(columns, axis=0)
    return columns - mean, mean


class FixedRidge:
    """One penalty: a Cholesky factor of the smaller of the primal and dual systems."""

    def __init__(self, training: Training, penalty: float) -> None:
        self.training, self.dual = training, training.wide
        self.solve = positive_solver(add_to_diagonal(training.gram(), penalty))

    def fit(self, y: Array) -> tuple[Array, Array]:
        centred, mean = _centred_columns(y)
        return self.solve(centred if self.dual else self.training.cross(centred)), mean


class TunedRidge:
    """Each problem takes the penalty with the least leave-one-out error over its targets.

    Row k's error is (M y)ₖ / Mₖₖ, with M the residual maker. Up to a factor that cancels,
    M = P diag(1 / (s + α)) Pᵀ in the dual, where P holds the kernel's eigenvectors. In the primal
    M = I − 11ᵀ/n − P diag(1 / (s + α)) Pᵀ, where P holds the principal component scores.
    """

    def __init__(self, training: Training, penalties: Array) -> None:
        xp = self.xp = training.xp
        self.training, self.dual = training, training.wide
        values, self.vectors = (kernel_spectrum if self.dual else xp.linalg.eigh)(training.gram())
        self.scores = self.vectors if self.dual else training.z @ self.vectors
        self.shrink = 1 / (xp.clip(values, min=0.0)[:, None, :] + penalties[:, None])

    @lazy
    def row_weights(self) -> Array:
        """1 / Mₖₖ², as (cell, penalty, row)."""
        diagonal = self.shrink @ (self.scores**2).mT
        return 1 / (diagonal if self.dual else 1 - 1 / self.training.count - diagonal) ** 2

    def losses(self, centred: Array, rotated: Array) -> Array:
        """Squared leave-one-out error, as (cell, penalty, target column)."""
        xp = self.xp
        cells, rank, columns = rotated.shape
        shrunk = self.shrink.mT[..., None] * rotated[:, :, None, :]
        residual = self.scores @ xp.reshape(shrunk, (cells, rank, -1))
        residual = xp.reshape(residual, (cells, self.training.count, -1, columns))
        if not self.dual:
            residual -= centred[:, None, :]
        residual *= residual
        return (self.row_weights[:, :, None, :] @ xp.permute_dims(residual, (0, 2, 1, 3)))[:, :, 0]

    def fit(self, y: Array) -> tuple[Array, Array]:
        xp = self.xp
        centred, mean = _centred_columns(y)
        rotated = self.scores.mT @ centred
        cells, rank, _ = rotated.shape
        losses = xp.reshape(self.losses(centred, rotated), (cells, -1, *y.shape[1:]))
        self.choice = xp.argmin(xp.sum(losses, axis=-1), axis=1)
        shrink = self.shrink[positions(cells, y)[:, None], self.choice].mT
        shrunk = xp.reshape(rotated, (cells, rank, *y.shape[1:])) * shrink[..., None]
        return self.vectors @ xp.reshape(shrunk, rotated.shape), mean


def ridge_solver(training: Training, penalties: Array) -> FixedRidge | TunedRidge:
    """The cheapest solver for this grid of penalties."""
    if penalties.shape[0] == 1:
        return FixedRidge(training, float(penalties[0]))
    return TunedRidge(training, penalties)
