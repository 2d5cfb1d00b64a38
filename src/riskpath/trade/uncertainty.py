"""The standard error of a mean over bars that are neither independent nor normal.

The variance comes from the series' slowest cosines, which short-lived dependence hardly biases. The mean over its
error then follows Student's t, with a degree of freedom for each cosine (Lazarus, Lewis, Stock and Watson 2018).
"""

from typing import NamedTuple

import numpy as np

from riskpath.arrays import Floats

COSINES_FACTOR = 0.4
"""Times the count to the power 2/3: the paper's rule for how many cosines to use."""
OVERLAPS_A_COSINE = 3
"""Where neighbouring values share bars, each cosine needs this many stretches that share none."""
SMALLEST_ERROR = 1e-15


class SerialMean(NamedTuple):
    """A mean, its standard error, and the error's degrees of freedom."""

    value: float
    error: float
    freedom: int

    @property
    def p_value(self) -> float:
        """The chance of a mean this high, if the true one were zero."""
        from scipy.special import stdtr

        return float(stdtr(self.freedom, -self.value / max(self.error, SMALLEST_ERROR)))

    def margin(self, confidence: float) -> float:
        """Half the width of the interval that holds the true mean with this probability."""
        from scipy.special import stdtrit

        return self.error * float(stdtrit(self.freedom, (1 + confidence) / 2))


def serial_mean(values: Floats, overlap: int = 1) -> SerialMean:
    """Estimate the mean of a series in time.

    Parameters
    ----------
    values
        At least two, oldest first.
    overlap
        How many bars each value spans, where neighbours share bars.
    """
    count = len(values)
    most = COSINES_FACTOR * count ** (2 / 3)
    cosines = max(int(min(count // (OVERLAPS_A_COSINE * overlap), most)), 1)
    # The discrete cosine transform, by way of a Fourier transform of twice the length.
    orders = np.arange(1, cosines + 1)
    spectrum = np.fft.rfft(values, 2 * count)[orders]
    amplitudes = np.sqrt(2 / count) * (spectrum * np.exp(-0.5j * np.pi * orders / count)).real
    return SerialMean(float(values.mean()), float(np.sqrt(np.mean(amplitudes**2) / count)), cosines)
