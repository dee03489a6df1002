"""What the user can settle when a file does not."""

from dataclasses import dataclass
from typing import Literal

from smorn.core.errors import InputError


@dataclass(frozen=True)
class Dialect:
    """How to read a file. ``smorn.read`` describes the fields."""

    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    good: str | None = None
    timezone: str | None = None
    sheet: str | None = None
    step: str | None = None
    hold: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma") or self.dates not in (None, "day-first", "month-first"):
            raise InputError("decimal is 'point' or 'comma', and dates is 'day-first' or 'month-first'.")
