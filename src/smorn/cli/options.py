"""Options that several commands share."""

from collections.abc import Collection
from typing import Annotated, Literal

from cyclopts import Group, Parameter

READING = Group.create_ordered("Only where the file can be read in two ways")
Decimal = Annotated[Literal["point", "comma"] | None, Parameter(group=READING, help="The decimal mark.")]
Dates = Annotated[Literal["day-first", "month-first"] | None, Parameter(group=READING, help="The order in dates.")]


def split(choices: list[str] | None, whole: Collection[str] = ()) -> tuple[str, ...] | None:
    """A list may be given with commas, by repeating its option, or both. Names in ``whole`` keep their commas."""
    if choices is None:
        return None
    parts = (part for choice in choices for part in ([choice] if choice in whole else choice.split(",")))
    return tuple(part.strip() for part in parts if part.strip())
