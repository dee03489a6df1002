"""What a user can say about the data and the run. The settings file has the same fields."""

from msgspec import Struct

Choice = int | str
"""A channel by its number, counted from 1, or by its name. A signal may also be a difference: ``"15-14"``."""


class _Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Participant(_Section, frozen=True):
    name: str = ""
    address: str = ""
    email: str = ""
    phone: str = ""


class Channel(_Section, frozen=True):
    name: str = ""
    unit: str = ""


class Operation(_Section, frozen=True):
    patterns: int
    name: str = ""
    step_minutes: float | None = None


class Settings(_Section, frozen=True):
    """Anything left out takes the benchmark's value, with sizes in proportion to the number of patterns."""

    target: Choice | None = None
    """The single-output network's output."""
    signals: tuple[Choice, ...] | None = None
    differences: tuple[str, ...] = ()
    """Signals to add. If ``signals`` is left out, each takes the place of its two channels."""
    redundant: tuple[Choice, ...] | None = None
    """The channels that task e adds. ``"9=7"`` also says which channel one duplicates."""
    train_a: int | None = None
    train_b: int | None = None
    recall: int | None = None
    """The shorter of task a's two recalls."""
    hidden: int = 8
    seed: int = 0
    simulated: bool = False
    channels: dict[str, Channel] = {}
    operations: tuple[Operation, ...] = ()
    participant: Participant = Participant()
