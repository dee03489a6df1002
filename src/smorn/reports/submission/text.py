"""Plain ASCII: headers, tables of numbers and prose."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

from smorn.benchmark.study import Study
from smorn.core.arrays import Floats
from smorn.reports.document import Block, Heading, Table

WIDTH = 100
DIGITS = 10
"""Significant digits of estimates and sensitivities. Weights and patterns are written exactly."""
_SPELLED = str.maketrans(
    {"°": "deg", "µ": "u", "μ": "u", "Δ": "delta ", "ß": "ss", "ø": "o", "Ø": "O", "æ": "ae", "ı": "i", "ł": "l"}
    | {"Ł": "L", "–": "-", "—": "-", "−": "-", "’": "'", "·": "*", "Ω": "ohm"}
)


def plain(text: str) -> str:
    """One line of ASCII. Accents are dropped, and other characters are written as their code."""
    letters = unicodedata.normalize("NFKD", " ".join(text.split()).translate(_SPELLED))
    kept = "".join(letter for letter in letters if letter.isprintable() and not unicodedata.combining(letter))
    return kept.encode("ascii", "backslashreplace").decode()


def header(study: Study, title: str, *paragraphs: str) -> str:
    """Comment lines. They do not name the data's file, so that the same numbers give the same files."""
    label = " (SIMULATED data)" if study.simulated else ""
    texts = (f"SMORN-VII benchmark{label}. {title}", *paragraphs)
    return "".join(f"# {line}\n" for text in texts for line in _wrap(text, WIDTH - 2))


def numbers(values: Floats, counters: Sequence[int] | None = None, *, exact: bool = False) -> str:
    """Aligned rows, each led by its counter if there are any."""
    line = (" %22r" if exact else f" %{DIGITS + 6}.{DIGITS - 1}e") * values.shape[1] + "\n"
    if counters is None:
        return "".join([line % tuple(row.tolist()) for row in values])
    line = "%7d" + line
    return "".join([line % (counter, *row.tolist()) for counter, row in zip(counters, values, strict=True)])


def prose(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        match block:
            case Heading(text):
                parts.append(f"\n{plain(text)}\n{'-' * len(plain(text))}")
            case Table():
                parts.append(_table(block))
            case _:
                parts.append("\n".join(_wrap(block, WIDTH)))
    return "\n\n".join(parts).lstrip() + "\n"


def _wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(plain(text), width, break_on_hyphens=False)


def _table(table: Table) -> str:
    rows = [[plain(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = [
        [cell.ljust(widths[i]) if i < table.text_columns else cell.rjust(widths[i]) for i, cell in enumerate(row)]
        for row in rows
    ]
    return "\n".join(("  " + "   ".join(row)).rstrip() for row in aligned)
