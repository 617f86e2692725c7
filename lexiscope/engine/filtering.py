"""Linear filters over channels and time."""

import math
import threading

import scipy.fft
from array_api_compat import is_numpy_array

from lexiscope.engine.arrays import Array, batches, namespace, positions

LOBES = 10
"""The reach of the resampling kernel to each side, in samples at the slower rate."""
SHORTEST_TRANSFORM = 512
SINGLE_FROM = 2**21
"""Entries of the padded kernel."""


def resampler(wanted: Array, given: Array, period: float) -> Array:
    """(wanted, given): a Hann-windowed sinc between two sets of times, at the slower period."""
    xp = namespace(wanted)
    lag = (wanted[:, None] - given) / period
    turn = xp.where(xp.abs(lag) < 1e-4, 1e-20, xp.pi * lag)
    weights = xp.sin(turn) / turn * (1 + xp.cos(turn / LOBES)) * (xp.abs(lag) < LOBES)
    return weights / xp.sum(weights, axis=1, keepdims=True)


class Filter:
    """Slides a kernel (output, channel, lag) along data (channel, sample).

    Few positions are worked out directly. Many go through the Fourier transform, by overlap-save,
    and for a large kernel in single precision.
    """

    def __init__(self, kernel: Array) -> None:
        xp = self.xp = namespace(kernel)
        self.kernel, self.length = kernel, kernel.shape[2]
        self.size = max(1 << (2 * self.length - 1).bit_length(), SHORTEST_TRANSFORM)
        self.hop = self.size - self.length + 1
        self.dtype = (
            xp.float32 if math.prod(kernel.shape[:2]) * self.size >= SINGLE_FROM else xp.float64
        )
        self.fft = scipy.fft if is_numpy_array(kernel) else xp.fft
        self.totals = xp.sum(kernel, axis=2)
        # Scaling each channel to its weights keeps any units inside single precision's range.
        self.gain = xp.clip(xp.max(xp.abs(kernel), axis=(0, 2)), min=1e-300)[:, None]
        self._lock, self._spectrum = threading.Lock(), None

    @property
    def spectrum(self) -> Array:
        """(frequency, channel, output). It is large, so threads wait for one copy."""
        with self._lock:
            if self._spectrum is None:
                by_lag = self.xp.permute_dims(self.kernel / self.gain, (2, 1, 0))
                self._spectrum = self.fft.ihfft(
                    self.xp.astype(by_lag, self.dtype), n=self.size, axis=0, norm="forward"
                )
        return self._spectrum

    def __call__(self, x: Array, step: int) -> Array:
        """(position, output), for every ``step``-th position at which the whole kernel fits."""
        xp, count = self.xp, max(x.shape[1] - self.length + 1, 0)
        if count * self.length <= 8 * step * self.size:
            windows = x[:, positions(count, x)[::step, None] + positions(self.length, x)]
            flat = xp.reshape(
                xp.moveaxis(windows, 0, 1), (windows.shape[1], x.shape[0] * self.length)
            )
            return flat @ xp.reshape(self.kernel, (self.kernel.shape[0], -1)).mT
        starts, offset = range(0, count, self.hop), x[:, :1]
        padded = xp.zeros((starts[-1] + self.size, x.shape[0]), dtype=self.dtype, device=x.device)
        for part in batches(x.shape[1], 256):
            padded[part] = ((x[:, part] - offset) * self.gain).mT
        spectra = xp.stack(
            [self.fft.rfft(padded[k : k + self.size], axis=0) for k in starts], axis=1
        )
        outputs = self.fft.irfft(spectra @ self.spectrum, n=self.size, axis=0)[: self.hop]
        outputs = xp.reshape(xp.moveaxis(outputs, 0, 1), (-1, self.kernel.shape[0]))
        return outputs[:count:step] + (self.totals @ offset).mT
