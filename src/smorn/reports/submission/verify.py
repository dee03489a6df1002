"""Recomputing a submission from its ASCII files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from smorn.core.arrays import Floats
from smorn.core.errors import InputError
from smorn.reports.submission.reading import Weights, read_lines, read_table, read_weights
from smorn.reports.submission.text import DIGITS

_PRINTED = 10.0 ** (1 - DIGITS)  # one unit in the last printed digit, at most
_ARITHMETIC = 1e-10  # of a signal's range: what another computer's rounding may change
_LISTED = re.compile(r"\s+((?:task_[a-e]/(?:[ab]/)?)?\w+\.(?:txt|TXT|pdf))\s")
_ESTIMATES = re.compile(r"(task_[abce]/.*)_(\d+)\.txt")
_SENSITIVITIES = re.compile(r"task_d/(per_pattern|mean)\w*_(physical|normalised)\.txt")


@dataclass
class Verification:
    """The submission holds if there are no ``problems``."""

    networks: int = 0
    estimates: int = 0
    sensitivities: int = 0
    problems: list[str] = field(default_factory=list)


def verify_submission(folder: str | PathLike[str]) -> Verification:
    """Recompute every estimate, error, SSE and sensitivity from the weights, scaling and patterns."""
    folder = Path(folder)
    if not (folder / "INFO.TXT").is_file():
        raise InputError(f"{folder} is no submission: it has no INFO.TXT.")
    names = {match[1] for line in read_lines(folder / "INFO.TXT") if (match := _LISTED.match(line))}
    names |= {path.relative_to(folder).as_posix() for path in folder.glob("task_?/**/*.txt") if "." not in path.stem}
    verifier = _Verifier(folder)
    with np.errstate(all="ignore"):  # damaged numbers are reported as mismatches
        verifier.check(sorted(names))
    return verifier.result


class _Verifier:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._networks: dict[str, Weights] = {}
        self.result = Verification()

    def check(self, names: list[str]) -> None:
        with self._file("patterns.txt") as path:
            self._patterns = read_table(path)
            _compare(self._patterns[:, :1], np.arange(1.0, len(self._patterns) + 1)[:, None], 0)
        if self.result.problems:
            return
        needed = {f"{match[1]}_weights.txt" for name in names if (match := _ESTIMATES.fullmatch(name))}
        for name in sorted(
            needed | {f"task_{task}/{kind}_weights.txt" for task in "ab" for kind in ("single", "auto")}
        ):
            with self._file(name) as path:
                self._networks[name] = read_weights(path, self._patterns.shape[1] - 1)
                self._check_training(self._networks[name])
            names = [other for other in names if other != name]
        for name in names:
            with self._file(name) as path:
                if (match := _ESTIMATES.fullmatch(name)) and (weights := self._networks.get(f"{match[1]}_weights.txt")):
                    self._check_estimates(read_table(path), weights, int(match[2]))
                elif (match := _SENSITIVITIES.fullmatch(name)) and (
                    weights := self._networks.get("task_b/auto_weights.txt")
                ):
                    self._check_sensitivities(path, weights, match[1] == "mean", match[2] == "normalised")

    @contextmanager
    def _file(self, name: str) -> Iterator[Path]:
        before = len(self.result.problems)
        try:
            yield self._folder / name
        except InputError as error:
            self.result.problems.append(f"{name}: {error}")
        if not (self._folder / name).is_file():
            self.result.problems[before:] = [f"{name}: it is missing."]

    def _training_rows(self, weights: Weights) -> tuple[Floats, Floats]:
        rows = self._patterns[: max(weights.trained, 0)]
        rows = rows[~np.isnan(rows[:, np.append(weights.inputs, weights.outputs)]).any(axis=1)]
        if not len(rows):
            raise InputError("it has no training patterns.")
        return rows[:, weights.inputs], rows[:, weights.outputs]

    def _check_training(self, weights: Weights) -> None:
        x, y = self._training_rows(weights)
        squared = np.mean((y - weights.model.predict(x)) ** 2, axis=0)
        gains = weights.model.outputs.gain**2
        floor = _ARITHMETIC * np.sqrt(squared / gains)
        _compare(weights.physical_errors, squared[None], floor, "SSE_PHYSICAL, ")
        _compare(weights.scaled_error, np.array([[squared @ gains]]), floor @ gains, "SSE, ")
        self.result.networks += 1

    def _check_estimates(self, table: Floats, weights: Weights, recall: int) -> None:
        rows, scaling = self._patterns[:recall], weights.model.outputs
        measured, estimated = rows[:, weights.outputs], weights.model.predict(rows[:, weights.inputs])
        expected = np.stack([measured, estimated, measured - estimated], axis=2).reshape(len(rows), -1)
        floor = np.append(0, np.repeat(_ARITHMETIC * np.abs(scaling.high - scaling.low), 3))
        _compare(table, np.column_stack([rows[:, 0], expected]), floor)
        self.result.estimates += estimated.size

    def _check_sensitivities(self, path: Path, weights: Weights, mean: bool, normalised: bool) -> None:
        table, x = read_table(path), self._patterns[:, weights.inputs]
        spreads = self._training_rows(weights)[0].std(axis=0)
        if len(weights.outputs) != len(spreads):
            raise InputError("task b's network is not autoassociative.")
        normaliser = spreads / spreads[:, None]
        factor = normaliser if normalised else 1.0
        floor = _ARITHMETIC * factor / normaliser
        if mean:
            over = re.search(r"Mean of patterns (\d+)-(\d+)", "\n".join(read_lines(path)))
            x = x[int(over[1]) - 1 : int(over[2])] if over else x[:0]
            if not len(x := x[~np.isnan(x).any(axis=1)]):
                raise InputError("its header does not say which patterns it averages.")
            _compare(table, weights.model.mean_jacobian(x) * factor, floor)
        else:
            if not np.isin(table[:, 0], self._patterns[:, 0]).all():
                raise InputError("it lists a pattern that patterns.txt does not have.")
            expected = (weights.model.jacobian(x[table[:, 0].astype(int) - 1]) * factor).reshape(len(table), -1)
            _compare(table, np.column_stack([table[:, 0], expected]), np.append(0, floor))
        self.result.sensitivities += table.size - (0 if mean else len(table))


def _compare(written: Floats, expected: Floats, floor: Floats | float, block: str = "") -> None:
    if written.shape != expected.shape:
        raise InputError(
            "it has {} rows of {} numbers, and should have {} of {}.".format(*written.shape, *expected.shape)
        )
    close = np.abs(written - expected) <= _PRINTED * np.abs(expected) + floor
    if len(wrong := np.argwhere(~(close | (np.isnan(written) & np.isnan(expected))))):
        row, column = wrong[0]
        raise InputError(
            f"{block}row {row + 1}, column {column + 1} says {written[row, column]:.{DIGITS}g}, but recomputes as "
            f"{expected[row, column]:.{DIGITS}g}." + (f" {len(wrong) - 1:,} more differ." if len(wrong) > 1 else "")
        )
