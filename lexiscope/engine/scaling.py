"""Z-scoring that is blind to units: a magnetometer's 1e-13 is as good as a rating of 5."""

from array_api_compat import array_namespace

from lexiscope.engine.arrays import Array, divide

ROUNDING = 1e-12


def inverse_scale(variance: Array, mean: Array) -> Array:
    """1 / standard deviation, and 0 for a column that is constant up to rounding."""
    xp = array_namespace(variance)
    deviation = xp.sqrt(xp.abs(variance))
    return divide(xp.ones_like(deviation), deviation * (deviation > ROUNDING * xp.abs(mean)))


def moments(x: Array, axis: int = -2) -> tuple[Array, Array]:
    """The mean and the inverse scale along ``axis``, which is kept."""
    xp = array_namespace(x)
    mean = xp.mean(x, axis=axis, keepdims=True)
    return mean, inverse_scale(xp.mean((x - mean) ** 2, axis=axis, keepdims=True), mean)


def zscore(x: Array, axis: int = -2) -> Array:
    """Mean 0 and variance 1 along ``axis``; a constant column becomes 0."""
    mean, gain = moments(x, axis)
    return (x - mean) * gain
