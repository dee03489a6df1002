"""The rows that are judged, and which of them count as recent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smorn.calibration.bound import FEWEST
from smorn.core.arrays import Flags, Floats
from smorn.core.record import Record

_FEWEST_RECENT = 20  # With fewer blocks the bound is too wide to pass most healthy channels.
_LONG_GAP = 3  # A gap of so many times a channel's usual spacing is an absence, as it is for a monitor.


@dataclass(frozen=True, eq=False)
class Period:
    """Rows are counted among those in service."""

    serving: Flags
    """Which rows of the record are in service."""
    days: Floats
    """Days since 1970 or, if there are no times, the rows of the record."""
    timed: bool
    filter_rows: int
    first_recent: int

    @classmethod
    def of(cls, record: Record, serving: Flags, filter_rows: int, recent: float) -> "Period":
        times, count = record.times, int(serving.sum())
        days = np.arange(float(len(record))) if times is None else times.astype("M8[ms]").astype(float) / 86_400_000
        first_recent = max(count - max(round(recent * count), _FEWEST_RECENT * filter_rows), 0)
        return cls(serving, days[serving], times is not None, filter_rows, first_recent)

    def moments(self, days: Floats) -> NDArray[Any]:
        return np.rint(days * 86_400).astype("M8[s]") if self.timed else np.rint(days).astype(int)

    def moment(self, day: float) -> Any:
        return self.moments(np.array([day]))[0]

    def when(self, row: int) -> str:
        """A row as a remark names it."""
        moment = self.moment(self.days[row])
        return str(moment.astype("M8[m]")).replace("T", " ") if self.timed else f"row {moment}"

    def is_current(self, present: Flags) -> bool:
        """Whether these rows reach the end of the period, and have not only just resumed after a long gap."""
        rows = np.flatnonzero(present)
        if len(rows) < 2:
            return False
        spacing, gap = float(np.quantile(np.diff(rows), 0.9)), len(present) - 1 - rows[-1]
        is_over_a_day = self.timed and self.days[-1] - self.days[rows[-1]] > 1
        if gap > _LONG_GAP * spacing and (gap > self.filter_rows or is_over_a_day):
            return False
        return bool(len(present) - rows[-self.filter_rows :][0] <= FEWEST * self.filter_rows * spacing)
