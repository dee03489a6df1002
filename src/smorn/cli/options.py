"""Options that several commands share."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from smorn.files.tables.dialect import Dialect

if TYPE_CHECKING:
    from smorn.core.record import Record
    from smorn.monitoring.model import Model


@Parameter(name="*", group="Reading: only where a file needs it")
@dataclass(frozen=True)
class Reading(Dialect):
    """How to read the data.

    Args:
        decimal: The decimal mark.
        dates: The order in dates.
        good: What the quality column holds for a good sample.
        timezone: That of times without an offset, such as Europe/Paris, to get them in UTC.
        sheet: The workbook's sheet.
        step: The grid to align samples on, such as 10min.
        hold: The longest that a value is held on that grid.
    """

    def read(self, paths: list[Path], model: "Model | None" = None) -> "Record":
        """Rows that come more often than those that the model learned from are thinned to its step."""
        from smorn.files.tables.read import read_files
        from smorn.monitoring.pace import is_hurried

        record = read_files(paths, self)
        if model and model.step_seconds and not self.step and is_hurried(record, model.step_seconds):
            return replace(self, step=f"{model.step_seconds:.3f}s").read(paths)
        return record


AS_IT_IS = Reading()
OutOfService = Annotated[str | None, Parameter(help='Rows to pass over, such as "power < 5 or pump == Stopped".')]


def split(choices: list[str] | None, whole: Collection[str] = ()) -> tuple[str, ...] | None:
    """A list may be given with commas, by repeating its option, or both. Names in ``whole`` keep their commas."""
    if choices is None:
        return None
    parts = (part for choice in choices for part in ([choice] if choice in whole else choice.split(",")))
    return tuple(part.strip() for part in parts if part.strip())
