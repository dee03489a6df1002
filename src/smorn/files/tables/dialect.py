"""What the user can settle when a file does not."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Dialect:
    """How to read a file that can be read in two ways.

    Args:
        decimal: The decimal mark, if numbers such as 1,234 leave it open.
        dates: Which comes first, if dates such as 01/02/2024 leave it open.
    """

    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
