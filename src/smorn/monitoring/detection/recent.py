"""The last rows of a panel, which are judged again without a suspect, and the block that is being judged."""

import numpy as np

from smorn.core.arrays import Records
from smorn.monitoring.detection.tuning import RECENT_ROWS


class Recent:
    """Rows are numbered from the monitor's first in service. Those before ``now`` have been taken in."""

    def __init__(self, samples: Records, residuals: Records, now: int) -> None:
        self.samples, self.residuals, self.now = samples, residuals, now
        self._origin = now - len(samples)

    @property
    def first(self) -> int:
        """The oldest row that may be used. More may be at hand, depending on how the rows came."""
        return max(self._origin, self.now - RECENT_ROWS)

    def rows(self, start: int, stop: int) -> slice:
        """Where these rows are in the tables, as far as they may be used."""
        return slice(max(start, self.first) - self._origin, max(stop, self.first) - self._origin)

    def past(self) -> slice:
        return self.rows(self.first, self.now)

    def moment(self, row: int) -> int:
        return int(self.samples["moment"][max(row, self.first) - self._origin, 0])

    def row(self) -> Records:
        """The samples that are being judged."""
        return self.samples[self.now - self._origin]

    def sample(self, signal: int) -> Records:
        return self.row()[signal]

    def go_on_with(self, samples: Records, residuals: Records) -> None:
        """Put these rows in place of any that have not been taken in."""
        past, self._origin = self.past(), self.first
        self.samples, self.residuals = _joined(self.samples[past], samples), _joined(self.residuals[past], residuals)


def _joined(first: Records, second: Records) -> Records:
    """As bytes, which is many times as fast as copying records field by field."""
    return np.concatenate([first.view(np.uint8), second.view(np.uint8)]).view(first.dtype)
