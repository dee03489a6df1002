"""The steps of learning, in order: screen each signal, group them, screen again together, then learn and test."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace

from smorn.core.arrays import Flags, Floats, Integers
from smorn.core.errors import InputError
from smorn.core.progress import Progress
from smorn.core.threads import in_threads
from smorn.estimators.network_bank import choose_inputs
from smorn.monitoring import plausibility
from smorn.monitoring.injection import Episode, smallest_named
from smorn.monitoring.learning import description, screening
from smorn.monitoring.learning.grouping import group
from smorn.monitoring.learning.held_out import HeldOut, calibrate, hold_out, shared_tails
from smorn.monitoring.learning.history import FEWEST_ROWS
from smorn.monitoring.learning.knowledge import LEARNERS, QUICK, Learner, Recipe, completed
from smorn.monitoring.learning.sampling import unlike_the_rest
from smorn.monitoring.panel import Panel
from smorn.monitoring.signals import Role, Signal
from smorn.monitoring.watching.limits import FALSE_ALARMS

_Outcome = TypeVar("_Outcome")
_PREDICTED = 0.9  # the others predict a signal if they leave less than this share of its variance


@dataclass(frozen=True)
class _Material:
    """One panel's standardised rows."""

    signals: list[Signal]
    rows: Floats
    floors: Floats
    filled: Floats
    usable: Flags
    rare: Flags

    def hold_out(self, recipe: Recipe, staggered: bool = False) -> HeldOut:
        return hold_out(recipe, self.signals, self.rows, self.filled, self.usable, self.rare, staggered=staggered)


class Lesson:
    def __init__(
        self, signals: Sequence[Signal], values: Floats, missing: Flags, special: Flags, seed: int, progress: Progress
    ) -> None:
        """``values`` is changed: what is set aside becomes NaN. ``special`` rows may be of rare or new states."""
        self._special = special
        self.signals, self._values, self._seed, self._progress = list(signals), values, seed, progress
        self.set_aside: list[tuple[int, str, int, int]] = []
        """The signal, the reason, how many readings, and the first one's row."""
        for column, rows in enumerate(missing.T):
            self._set_aside(column, "missing", rows)

    def learn(self, method: str) -> tuple[Panel, ...]:
        for column in range(len(self.signals)):
            self._screen_alone(column)
        groups = self._groups()
        wandering = self._each("Screening the history", self._wandering, groups)
        for column in np.concatenate(wandering):
            has_steps = np.isnan(np.diff(self._values[:, column])).mean() < 0.5
            if self.signals[column].role is Role.VALIDATED and has_steps:
                self._describe(column, role=Role.WANDERING)
        screened = self._each("Screening the history", self._screen_together, groups)
        for (members, owned), (suspect, _) in zip(groups, screened, strict=True):
            for j in np.flatnonzero(owned & suspect.any(axis=0)):
                self._distrust(members[j], suspect[:, j])
        jobs = [
            (*each, method, tails, FALSE_ALARMS / len(groups))
            for each, (_, tails) in zip(groups, screened, strict=True)
        ]
        learned = self._each("Learning, and testing on held-out rows", self._panel, jobs)
        for panel, signals in learned:
            for column, signal in zip(panel.members[panel.owned], signals, strict=True):
                self.signals[column] = signal
        return tuple(panel for panel, _ in learned)

    def _each(self, stage: str, work: Callable[..., _Outcome], panels: Sequence[tuple[Any, ...]]) -> list[_Outcome]:
        """``work`` changes nothing that another panel's reads."""
        outcomes: list[_Outcome] = []
        self._progress(stage, 0, len(panels))
        for outcome in in_threads(lambda arguments: work(*arguments), panels):
            outcomes.append(outcome)
            self._progress(stage, len(outcomes), len(panels))
        return outcomes

    def _describe(self, column: int, **changes: object) -> None:
        self.signals[column] = description.describe(replace(self.signals[column], **changes), self._values[:, column])

    def _set_aside(self, column: int, reason: str, rows: Flags) -> None:
        if rows.any():
            self.set_aside.append((int(column), reason, int(rows.sum()), int(rows.argmax())))
            self._values[rows, column] = np.nan

    def _screen_alone(self, column: int) -> None:
        values = self._values[:, column]
        self._set_aside(column, "sentinel or wild", plausibility.sentinels(values))
        self._describe(column)
        if self.signals[column].role is Role.VALIDATED:
            repeats = plausibility.repeats(values)
            self._set_aside(column, "frozen", repeats.frozen)
            self._describe(column, frozen_after=repeats.frozen_after, resting_values=repeats.resting_values)

    def _groups(self) -> list[tuple[Integers, Flags]]:
        """By name, so that the order of the columns changes nothing."""
        modelled = sorted(
            (j for j, each in enumerate(self.signals) if each.is_modelled), key=lambda j: self.signals[j].name
        )
        if len(modelled) < 2 or all(self.signals[j].role is Role.CONTEXT for j in modelled):
            roles = ", ".join(
                f"{each.name} is {each.role}" for each in self.signals[:8] if each.role is not Role.VALIDATED
            )
            raise InputError(f"It takes two signals that vary, and one that is not context{roles and ': '}{roles}.")
        columns = np.array(modelled)
        return [(columns[members], owned) for members, owned in group(self._standardised(columns))]

    def _standardised(self, members: Integers) -> Floats:
        return description.standardise([self.signals[j] for j in members], self._values.take(members, axis=1))

    def _material(self, members: Integers) -> _Material:
        signals, rows = [self.signals[j] for j in members], self._standardised(members)
        floors = np.array([description.rounding_variance(self.signals[j], self._values[:, j]) for j in members])
        filled, usable = completed(rows, floors, self._seed)
        if usable.sum() < FEWEST_ROWS / 2:
            raise InputError(f"Only {usable.sum()} rows have readings of most signals at once, which is too few.")
        return _Material(signals, rows, floors, filled, usable, unlike_the_rest(filled, usable, self._special))

    def _recipe(self, material: _Material, learner: Learner, networks: bool) -> Recipe:
        judged = np.array([signal.role is not Role.CONTEXT for signal in material.signals])
        inputs = choose_inputs(material.filled[material.usable]) if networks else None
        return Recipe(learner, material.floors, judged, inputs, self._seed)

    def _wandering(self, members: Integers, owned: Flags) -> Integers:
        material = self._material(members)
        return members[owned & description.wandering(material.filled[material.usable])]

    def _screen_together(self, members: Integers, _: Flags) -> tuple[Flags, Floats]:
        """What disagrees with the other signals, and how heavy the evidence's tails are with it."""
        material = self._material(members)
        recipe, suspect = self._recipe(material, QUICK, False), np.zeros(material.rows.shape, bool)
        for staggered in True, False:  # a fault that straddles two blocks would otherwise vouch for itself
            trace = material.hold_out(recipe, staggered).trace
            suspect |= screening.disagreements(trace) & ~np.isnan(material.rows)
            tails = shared_tails(trace, material.signals)
            del trace
        return suspect, tails

    def _distrust(self, column: int, suspect: Flags) -> None:
        signal, values = self.signals[column], self._values[:, column]
        rest = description.describe(signal, np.where(suspect, np.nan, values))
        if signal.role is not Role.CONTEXT and rest.role is signal.role:  # screening never costs a signal
            if signal.role is Role.WANDERING:
                rest = replace(rest, usual_step=screening.usual_step(values, suspect))
            self._set_aside(column, "at odds with the other signals", suspect)
            self.signals[column] = rest

    def _panel(
        self, members: Integers, owned: Flags, method: str, unscreened: Floats, false_alarms: float
    ) -> tuple[Panel, list[Signal]]:
        material = self._material(members)
        recipe = self._recipe(material, LEARNERS[method], networks=method == "blend")
        held = material.hold_out(recipe)
        calibration = calibrate(held, material.signals, unscreened)
        panel = Panel(
            members, owned, recipe.learn(material.filled[material.usable], material.rare[material.usable]), calibration
        )
        return panel, [*_annotated(panel, material.signals, held, method, false_alarms)]


def _annotated(
    panel: Panel, signals: list[Signal], held: HeldOut, method: str, false_alarms: float
) -> Iterator[Signal]:
    """The panel's own signals, with what the held-out rows showed of each."""
    blocks = zip(held.knowledge, held.blocks, strict=True)
    episodes = [
        Episode(replace(panel, knowledge=each), signals, held.rows[rows], false_alarms) for each, rows in blocks
    ]
    unexplained = np.nanmean(np.minimum((held.rows - held.estimate.mean) ** 2, 25), axis=0)
    for j in np.flatnonzero(panel.owned).tolist():
        signal, (linear, network) = signals[j], panel.calibration.blend[:, j].tolist()
        own = {"mixture" if method == "blend" else method: 1 - linear - network}
        shares = own | {"linear": linear, "network": network}
        drift = smallest_named(episodes, j) if signal.can_drift else None
        yield replace(
            signal,
            role=Role.STEADY if signal.role is Role.VALIDATED and unexplained[j] > _PREDICTED else signal.role,
            blend={name: round(share, 2) for name, share in shares.items() if share >= 0.005},
            detectable_drift=drift and drift * signal.scale,
        )
