"""Linear filters over channels and time."""

from lexiscope.engine.arrays import Array, lazy, namespace, positions

LOBES = 10
"""The reach of the resampling kernel to each side, in samples at the slower rate."""
SHORTEST_TRANSFORM = 512


def resampler(wanted: Array, given: Array, period: float) -> Array:
    """(wanted, given): a Hann-windowed sinc between two sets of times, at the slower period."""
    xp = namespace(wanted)
    lag = (wanted[:, None] - given) / period
    turn = xp.where(xp.abs(lag) < 1e-4, 1e-20, xp.pi * lag)
    weights = xp.sin(turn) / turn * (1 + xp.cos(turn / LOBES)) * (xp.abs(lag) < LOBES)
    return weights / xp.sum(weights, axis=1, keepdims=True)


class Filter:
    """Slides a kernel (output, channel, lag) along data (channel, sample).

    Few positions are worked out directly. Many go through the Fourier transform, by overlap-save.
    """

    def __init__(self, kernel: Array) -> None:
        self.xp, self.kernel, self.length = namespace(kernel), kernel, kernel.shape[2]
        self.size = max(1 << (2 * self.length - 1).bit_length(), SHORTEST_TRANSFORM)
        self.hop = self.size - self.length + 1

    @lazy
    def spectrum(self) -> Array:
        """(frequency, output, channel)."""
        xp = self.xp
        return xp.stack([xp.conj(xp.fft.rfft(own, n=self.size)).mT for own in self.kernel], axis=1)

    def __call__(self, x: Array, step: int) -> Array:
        """(position, output), for every ``step``-th position at which the whole kernel fits."""
        xp, count = self.xp, max(x.shape[1] - self.length + 1, 0)
        if count * self.length <= 8 * step * self.size:
            windows = x[:, positions(count, x)[::step, None] + positions(self.length, x)]
            flat = xp.reshape(
                xp.moveaxis(windows, 0, 1), (windows.shape[1], x.shape[0] * self.length)
            )
            return flat @ xp.reshape(self.kernel, (self.kernel.shape[0], -1)).mT
        starts = range(0, count, self.hop)
        spectra = xp.stack(
            [xp.fft.rfft(x[:, k : k + self.size], n=self.size).mT for k in starts], axis=1
        )
        product = xp.moveaxis(spectra @ self.spectrum.mT, 0, 1)
        outputs = xp.fft.irfft(product, n=self.size, axis=1)[:, : self.hop]
        return xp.reshape(outputs, (-1, self.kernel.shape[0]))[:count:step]
