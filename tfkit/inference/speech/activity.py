"""Telling speech from silence and steady noise, by how far it stands above the noise floor.

A band's floor at a frame is the highest level that it holds throughout some second around that
frame: a morphological opening. Steady noise is its own floor from its first frame to its last,
whatever its level or colour, and speech is not, since every band dips within a second. Only ratios
are used, so gain does not matter.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

FRAMES_PER_SECOND = 100
# In frames. No frame's verdict depends on levels that are further from it than this.
REACH = 100
_SHORT_REACH = 30
_WINDOW = 3
_MEDIAN = 9  # Over twice the frames that a click touches, so that a click is not speech.
_MEAN = 4  # A power of two, which `_running` can sum.
_SPAN = _WINDOW + _MEDIAN + _MEAN - 1
_BAND_EDGES = (0, 150, 450, 750, 1050, 1350, 1700, 2100, 2600, 3200, 3900, 5200, 7000)  # Hertz.
_BANDS_COUNTED = 3  # Those that stand highest above their floors.
# In decibels.
_NOTHING = -600.0
_UNSTEADY = 4.5  # Steady noise stays under 4.
_ACTIVE = 5.5
_CERTAIN = 7.5
_FAINT = 15.0
_RANGE = 60.0


class Levels:
    """Each band's level in decibels, and last that of all sound, for samples as they come."""

    def __init__(self, rate: int) -> None:
        self.hop = round(rate / FRAMES_PER_SECOND)
        self._taper = np.hanning(_WINDOW * self.hop)
        bins = np.fft.rfftfreq(len(self._taper), 1 / rate)
        self._edges = np.searchsorted(bins, [x for x in _BAND_EDGES if x < rate / 2])
        self._silence = np.zeros(_SPAN // 2 * self.hop)
        self._waiting = self._silence

    def __call__(self, samples: np.ndarray, is_last: bool = False) -> np.ndarray:
        """Return [frames, bands + 1] for the frames that these samples complete."""
        ending = [self._silence, np.zeros(self.hop - 1)] * is_last
        waiting = np.concatenate([self._waiting, samples, *ending])
        count = max(0, len(waiting) // self.hop - _SPAN + 1)
        self._waiting = waiting[count * self.hop :]
        if not count:
            return np.zeros((0, len(self._edges) - 1))
        frames = sliding_window_view(waiting, len(self._taper))[:: self.hop]
        spectra = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * self._taper)
        power = np.add.reduceat(spectra.real**2 + spectra.imag**2, self._edges, axis=1)
        # The lowest band is mostly hum and rumble.
        power = np.column_stack([power[:, 1:-1], power.sum(axis=1)])
        power = power[1:] + power[:-1]  # The pulses of a buzz at 50 Hz fall in every other frame.
        power = np.sort(sliding_window_view(power, _MEDIAN, axis=0))[..., _MEDIAN // 2]
        power = _running(np.add, power, _MEAN)
        return np.asarray(10 * np.log10(power + 10 ** (_NOTHING / 10)))


def find_speech(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each frame may be speech, and whether it is certainly no steady noise.

    Silence is taken to lie on both sides, so further frames can only turn a verdict to false.
    """
    bands, total = levels[:, :-1], levels[:, -1:]
    peak = _running(np.maximum, _padded(total, REACH), 2 * REACH + 1)
    floor = np.maximum(_opened(bands, REACH), peak - _RANGE)
    short_floor = np.maximum(_opened(bands, _SHORT_REACH), floor)
    # A short steady sound is a pause if it is faint, and may be a long vowel if it is loud.
    height = _height(bands - np.where(total < peak - _FAINT, short_floor, floor))
    return height > _ACTIVE, (height > _CERTAIN) & (_height(bands - short_floor) > _UNSTEADY)


def _height(above: np.ndarray) -> np.ndarray:
    return np.asarray(np.sort(np.maximum(above, 0))[:, -_BANDS_COUNTED:].mean(axis=1))


def _opened(levels: np.ndarray, width: int) -> np.ndarray:
    return _running(np.maximum, _running(np.minimum, _padded(levels, width - 1), width), width)


def _padded(levels: np.ndarray, frames: int) -> np.ndarray:
    silence = np.full((frames, levels.shape[1]), _NOTHING)
    return np.concatenate([silence, levels, silence])


def _running(combine: np.ufunc, values: np.ndarray, width: int) -> np.ndarray:
    """Combine each `width` neighbouring rows, by doubling the rows that are covered."""
    covered = 1
    while covered < width:
        step = min(covered, width - covered)
        values, covered = combine(values[:-step], values[step:]), covered + step
    return values
