"""What is said of one channel."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smorn.calibration.bound import Bound
from smorn.calibration.limits import Channel
from smorn.core.arrays import Floats

Moment = np.datetime64 | int
"""A time or, if the data have none, a row."""


class Status(StrEnum):
    INOPERABLE = "inoperable"
    NEEDS_CALIBRATION = "needs calibration"
    NOT_ENOUGH_EVIDENCE = "not enough evidence"
    ACCEPTABLE = "acceptable"


@dataclass(frozen=True)
class Shift:
    """``deviation = zero + span · (operating point as a share of the span)``, each with half its 99% interval."""

    zero: float
    zero_margin: float
    span: float
    span_margin: float


@dataclass(frozen=True)
class Assessment:
    """Amounts are in the channel's unit. A deviation is measured minus estimated."""

    channel: Channel
    unit: str
    basis: str
    status: Status
    bound: Bound
    """On the recent filtered deviations. Its mean is NaN if the channel was not compared with an estimate."""
    remark: str = ""
    exercised: float = 0.0
    """The share of the span between the 1% and 99% quantiles of the operating point."""
    shift: Shift | None = None
    """None if too little of the span was exercised."""
    trend: float | None = None
    """Per day, or per row if there are no times. None if there is no clear one."""
    reaches: tuple[Moment | None, Moment | None] = (None, None)
    """When the bound would reach the acceptable and the allowable limit, if it has not yet."""
    history: tuple[NDArray[Any], Floats, Floats] | None = None
    """The filtered moments, operating points and deviations."""

    @property
    def is_off(self) -> bool:
        return self.status in (Status.INOPERABLE, Status.NEEDS_CALIBRATION)


def sentences(*remarks: str) -> str:
    return " ".join(filter(None, remarks))
