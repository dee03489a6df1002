"""A record and its settings, checked and turned into what the tasks work on."""

from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from smorn.benchmark.settings import Choice, Settings
from smorn.benchmark.signals import Channels, Signal, table
from smorn.core.errors import InputError
from smorn.core.record import Record
from smorn.core.sentinels import find_sentinels
from smorn.estimators.training.train import check_size

PATTERNS, CHANNELS = 1169, 32
CHANNEL_NAMES = tuple(f"channel_{number}" for number in range(1, CHANNELS + 1))
SIGNALS: tuple[Choice, ...] = (1, 7, 8, "15-14", "17-16", 18, 19, 24, 25, 26, 27, 29)
_TRAIN_A, _RECALL, _TRAIN_B = 600, 942, 1000
FEWEST_TRAINING_PATTERNS = 30
MOST_SIGNALS, MOST_VALUES = 150, 5_000_000


@dataclass(frozen=True)
class Span:
    """Task a or b: train on the first ``train`` patterns, then recall the first so many."""

    task: str
    train: int
    recalls: tuple[int, ...]


@dataclass(frozen=True)
class Stretch:
    name: str
    rows: range
    step_minutes: float | None = None


@dataclass(frozen=True)
class Study:
    record: Record
    settings: Settings
    channels: Channels
    signals: tuple[Signal, ...]
    target: Signal
    spans: tuple[Span, Span]
    operations: tuple[Stretch, ...]
    notes: tuple[str, ...]

    @property
    def simulated(self) -> bool:
        return self.record.simulated or self.settings.simulated

    @property
    def inputs(self) -> tuple[Signal, ...]:
        """Those of the single-output network."""
        return tuple(signal for signal in self.signals if signal is not self.target)


def plan(record: Record, settings: Settings) -> Study:
    """Check the settings against the record. Only task a's training patterns decide which signals stay."""
    if settings.hidden < 1 or settings.seed < 0:
        raise InputError("The hidden size must be 1 or more, and the seed 0 or more.")
    record = _without_sentinels(record)
    channels = Channels(record, settings.channels)
    spans = _spans(record, settings)
    chosen = _signals(record, channels, settings)
    target = _target(record, channels, chosen, settings.target)
    flaws = {signal: flaw for signal in chosen if (flaw := unusable(signal, spans[0].train))}
    if target in flaws:
        raise InputError(f"The target {target.name} {flaws[target]}. Choose another with --target.")
    signals = tuple(signal for signal in chosen if signal not in flaws)
    notes = [*record.notes, *(f"{signal.name} is left out: it {flaw}." for signal, flaw in flaws.items())]
    _check_size(record, signals, spans[0].train, notes)
    check_size(len(signals), settings.hidden, len(signals))
    if gaps := int(np.isnan(table(signals)).any(axis=1).sum()):
        notes.append(f"{gaps} of {len(record)} patterns lack a value, and are neither trained on nor scored.")
    return Study(record, settings, channels, signals, target, spans, _operations(record, settings), tuple(notes))


def _without_sentinels(record: Record) -> Record:
    coded = np.column_stack([find_sentinels(values)[0] for values in record.values.T])
    notes = (
        f"{name} has a code for no reading, such as {values[own][0]:g}, in {own.sum()} of its patterns."
        for name, values, own in zip(record.names, record.values.T, coded.T, strict=True)
        if own.any()
    )
    return replace(record, values=np.where(coded, np.nan, record.values), notes=(*record.notes, *notes))


def unusable(signal: Signal, train: int) -> str:
    """Why nothing can be learned from this signal, or an empty string."""
    present = signal.values[:train][~np.isnan(signal.values[:train])]
    if len(present) < train / 2:
        return f"has a number in only {len(present)} of the {train} training patterns"
    if np.ptp(present) <= 1e-12 * np.abs(present).max():
        return f"is constant, at {present[0]:g}, over the {train} training patterns"
    return ""


def _spans(record: Record, settings: Settings) -> tuple[Span, Span]:
    count = len(record)
    train_a, recall, train_b = (
        round(count * usual / PATTERNS) if given is None else given
        for given, usual in (
            (settings.train_a, _TRAIN_A),
            (settings.recall, _RECALL),
            (settings.train_b, _TRAIN_B),
        )
    )
    if train_a < FEWEST_TRAINING_PATTERNS:
        raise InputError(
            f"Task a would train on {train_a} of the {count} patterns in {record.source}, "
            f"and needs {FEWEST_TRAINING_PATTERNS} or more."
        )
    if not (train_a <= recall <= count and train_a <= train_b <= count):
        raise InputError(
            f"--recall ({recall}) and --train-b ({train_b}) must each lie between --train-a ({train_a}) "
            f"and the {count} patterns in {record.source}."
        )
    return Span("a", train_a, tuple(sorted({recall, count}))), Span("b", train_b, (count,))


def _signals(record: Record, channels: Channels, settings: Settings) -> list[Signal]:
    differences = [channels.signal(text) for text in settings.differences]
    for text, signal in zip(settings.differences, differences, strict=True):
        if len(signal.channels) != 2:
            raise InputError(f"The difference {text!r} must name two channels, as in 15-14.")
    if settings.signals is not None or record.names == CHANNEL_NAMES:
        chosen = [channels.signal(choice) for choice in settings.signals or SIGNALS]
    else:
        replaced = {number for signal in differences for number in signal.channels}
        chosen = [signal for signal in channels.all if signal.channels[0] not in replaced]
    return list(dict.fromkeys(chosen + differences))


def _target(record: Record, channels: Channels, signals: list[Signal], choice: Choice | None) -> Signal:
    numbered = record.names == CHANNEL_NAMES
    listed = ", ".join(signal.code if numbered else signal.name for signal in signals[:40])
    listed += ", ..." if len(signals) > 40 else ""
    if choice is None:
        raise InputError(
            "Say which signal the single-output network is to estimate, with --target. For the NEA's data "
            f"it is the output in Fig. 4 of NSC/DOC(94)23, which smorn does not know. The signals are: {listed}."
        )
    target = channels.signal(choice)
    if target not in signals:
        raise InputError(f"The target {choice} must be one of the signals: {listed}. --signals sets others.")
    return target


def _check_size(record: Record, signals: tuple[Signal, ...], train: int, notes: list[str]) -> None:
    if len(signals) < 2:
        raise InputError(" ".join(["The benchmark needs two or more signals that vary.", *notes[:5]]))
    if len(signals) > MOST_SIGNALS or len(signals) * len(record) > MOST_VALUES:
        raise InputError(
            f"{record.source} has {len(record):,} patterns of {len(signals)} signals. The benchmark takes up to "
            f"{MOST_SIGNALS} signals and {MOST_VALUES:,} values. Choose fewer with --signals, or use fewer rows."
        )
    check_complete(signals, train)


def check_complete(signals: tuple[Signal, ...], train: int) -> None:
    missing = np.isnan(table(signals)[:train])
    if (complete := int((~missing.any(axis=1)).sum())) < FEWEST_TRAINING_PATTERNS:
        worst = signals[int(missing.sum(axis=0).argmax())]
        raise InputError(
            f"Only {complete} of the {train} training patterns have a number for every signal, and "
            f"{FEWEST_TRAINING_PATTERNS} are needed. {worst.name} lacks the most: leave it out."
        )


def _operations(record: Record, settings: Settings) -> tuple[Stretch, ...]:
    lengths = [operation.patterns for operation in settings.operations]
    if lengths and (min(lengths) < 1 or sum(lengths) != len(record)):
        raise InputError(
            f"The operations have {' + '.join(map(str, lengths))} = {sum(lengths)} patterns, but "
            f"{record.source} has {len(record)}, and each operation needs some."
        )
    return tuple(
        Stretch(
            operation.name or f"operation {number}",
            range(end - operation.patterns, end),
            operation.step_minutes,
        )
        for number, (operation, end) in enumerate(zip(settings.operations, accumulate(lengths), strict=True), 1)
    )
