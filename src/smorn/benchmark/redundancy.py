"""Task e: which channels are redundant, and whether they stay so."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smorn.benchmark.likeness import Kind, Likeness, compare
from smorn.benchmark.settings import Choice
from smorn.benchmark.signals import Signal
from smorn.benchmark.study import Study, unusable
from smorn.core.errors import InputError
from smorn.core.runs import runs

_LASTING = 10  # patterns in a row, which noise or a sensor's lag does not explain


@dataclass(frozen=True)
class Candidate:
    """A channel that was weighed for task e."""

    channel: Signal
    taken: bool
    named: bool
    likenesses: tuple[Likeness, ...]
    """To each channel that it duplicates or, failing that, to the one that it is most like."""
    copies_target: bool
    departures: tuple[range, ...]
    """Where it stops agreeing with every channel that it duplicated. This is reported, and decides nothing."""


@dataclass(frozen=True)
class Redundancy:
    candidates: tuple[Candidate, ...]
    target_copies: tuple[Signal, ...]
    """The added channels, and any of the usual inputs, that duplicate the target."""

    @property
    def added(self) -> tuple[Signal, ...]:
        return tuple(candidate.channel for candidate in self.candidates if candidate.taken)


def find_redundancy(study: Study, train: int) -> Redundancy:
    """Take the channels that the user named or, failing that, those that the training patterns show."""
    used = [study.channels.channel(n) for n in sorted({n for each in study.signals for n in each.channels})]
    if study.settings.redundant is None:
        spare = [each for each in study.channels.all if each not in used and not unusable(each, train)]
        found = [_found(study, channel, used, train) for channel in spare]
        candidates = [candidate for candidate in found if candidate.likenesses[0].kind is not Kind.UNRELATED]
    else:
        named = [_named(study, choice, used, train) for choice in study.settings.redundant]
        candidates = list({candidate.channel: candidate for candidate in named}.values())
    copies = [each for each in study.inputs if compare(each, study.target, range(train)).kind is Kind.SAME_READING]
    copies += [candidate.channel for candidate in candidates if candidate.taken and candidate.copies_target]
    return Redundancy(tuple(candidates), tuple(copies))


def _found(study: Study, channel: Signal, used: Sequence[Signal], train: int) -> Candidate:
    ranked = _ranked(channel, used, range(train))
    if twins := [likeness for likeness in ranked if likeness.duplicate]:
        copies_target = compare(channel, study.target, range(train)).duplicate
        return Candidate(channel, True, False, tuple(twins), copies_target, _departures(channel, twins))
    for rows in _parts(study, train):  # it may carry a duplicate in some operations only
        twins = [each for each in _ranked(channel, used, rows) if each.kind is Kind.SAME_READING]
        if twins and (departures := _departures(channel, twins)):
            return Candidate(channel, False, False, tuple(twins), False, departures)
    return Candidate(channel, False, False, (ranked[0],), False, ())


def _named(study: Study, choice: Choice, used: Sequence[Signal], train: int) -> Candidate:
    name, _, twin = str(choice).partition("=")
    channel = study.channels.channel(name if twin else choice)
    if channel in study.signals:
        raise InputError(f"The redundant channel {name} is already one of the signals. Leave it out of --signals.")
    if flaw := unusable(channel, train):
        raise InputError(f"The redundant channel {name} {flaw}. Leave it out of --redundant.")
    others = [study.channels.channel(twin)] if twin else [each for each in used if each is not channel]
    ranked = _ranked(channel, others, range(train))
    if ranked[0].kind is Kind.UNRELATED:  # it may have changed meaning within the training patterns
        early = (_ranked(channel, others, rows) for rows in _parts(study, train))
        ranked = next((each for each in early if each[0].duplicate), ranked)
    twins = [likeness for likeness in ranked if likeness.duplicate] or ranked[:1]
    copies_target = twins[0].twin is study.target or compare(channel, study.target, range(train)).duplicate
    return Candidate(channel, True, True, tuple(twins), copies_target, _departures(channel, twins))


def _ranked(channel: Signal, others: Sequence[Signal], rows: range) -> list[Likeness]:
    return sorted((compare(channel, other, rows) for other in others), key=lambda likeness: likeness.rank)


def _parts(study: Study, train: int) -> list[range]:
    """The training patterns by operation or, where those are not known, in six parts."""
    parts = [each.rows for each in study.operations] or [range(train * i // 6, train * (i + 1) // 6) for i in range(6)]
    return [range(part.start, min(part.stop, train)) for part in parts if part.start < train]


def _departures(channel: Signal, twins: Sequence[Likeness]) -> tuple[range, ...]:
    if twins[0].kind is Kind.UNRELATED:
        return ()
    apart = np.fmin.reduce([likeness.disagreement(channel) for likeness in twins]) > 1
    return tuple(run for run in runs(apart) if len(run) >= _LASTING)
