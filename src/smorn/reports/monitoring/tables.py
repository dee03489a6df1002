"""A model and its evaluation as tables and notes."""

from collections import Counter

from smorn.monitoring.evaluation import Evaluation
from smorn.monitoring.model import Model
from smorn.monitoring.signals import Role
from smorn.reports.document import Table, counted, listed, number, percent

MODEL_KEY = "'Drift named' is the smallest bias that was named in most trials on held-out rows."
EVALUATION_KEY = (
    "Error is the RMS residual. Coverage and width are those of the 95% interval. Auto and cross are the shares of a "
    "drift that show in its own estimate, and in the most affected other one until the sensor is named."
)
_LIMITATIONS = {
    Role.STEADY: "Nothing else predicts {}: a change of level is seen, but may be the plant's own.",
    Role.WANDERING: "Nothing else predicts {}, and the level wanders: it cannot be validated for drift.",
    Role.CONTEXT: "Context, which is never blamed: {}.",
    Role.CONSTANT: "Constant in training, and reported if that changes: {}.",
    Role.UNUSABLE: "Left out, for want of readings: {}.",
}


def model_table(model: Model) -> Table:
    rows = []
    for signal in model.signals:
        if signal.is_modelled:
            shares = sorted(signal.blend.items(), key=lambda item: -item[1])
            blend = ", ".join(f"{name} {percent(share)}" for name, share in shares)
            drift = number(signal.detectable_drift) if signal.detectable_drift else "-"
            rows.append([signal.name, signal.unit, signal.role.value, blend, drift])
    return Table(["Signal", "Unit", "Role", "Estimated by", "Drift named"], rows, 4)


def model_notes(model: Model) -> list[str]:
    """What the model cannot do, and what it did not learn from."""
    notes = [
        text.format(listed(names, 12))
        for role, text in _LIMITATIONS.items()
        if (names := [signal.name for signal in model.signals if signal.role is role])
    ]
    for reason in Counter(each.reason for each in model.set_aside):
        found = sorted((each for each in model.set_aside if each.reason == reason), key=lambda each: -each.readings)
        parts = (f"{counted(each.readings, 'reading')} of {each.signal} (from {each.first})" for each in found)
        notes.append(f"Set aside as {reason}: {listed(parts, 6)}.")
    return notes


def evaluation_table(evaluation: Evaluation) -> Table:
    rows = [
        [
            each.signal,
            each.unit,
            number(each.error),
            percent(each.coverage),
            number(each.width),
            percent(each.auto_sensitivity),
            percent(each.cross_sensitivity),
            number(each.smallest_drift),
        ]
        for each in evaluation.signals
        if each.role not in (Role.CONSTANT, Role.UNUSABLE)
    ]
    return Table(["Signal", "Unit", "Error", "Coverage", "Width", "Auto", "Cross", "Drift named"], rows, 2)
