"""Task d: how each output of the autoassociative network depends on each input.

Matrices are outputs x inputs. A physical sensitivity is in output units per input unit. A normalised one is
in training standard deviations of the output per standard deviation of the input, so that they compare.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from smorn.benchmark.fit import Design, Fit
from smorn.benchmark.study import FEWEST_TRAINING_PATTERNS, Stretch
from smorn.core.arrays import Floats

_OTHER_SEEDS = 3
_CHECKED_PATTERNS, _STEP = 40, 1e-4  # the step is in standard deviations


@dataclass(frozen=True)
class Average:
    over: str
    rows: range
    physical: Floats
    normalised: Floats

    def distance(self, normalised: Floats) -> float:
        """How far another matrix is from this one, as a share of this one's size (Frobenius norms)."""
        return float(np.linalg.norm(normalised - self.normalised) / np.linalg.norm(self.normalised))


@dataclass(frozen=True)
class Variant:
    """Another network's mean normalised sensitivity, on the reference's training patterns."""

    varied: str  # "seed", "training size" or "hidden size"
    value: int
    normalised: Floats
    difference: float


@dataclass(frozen=True)
class Sensitivity:
    fit: Fit
    training: Average
    others: tuple[Average, ...]
    """Over all patterns, then over each operation."""
    variants: tuple[Variant, ...]
    finite_difference_gap: float
    """The most by which a normalised sensitivity differs from its central difference."""

    def of_varied(self, varied: str) -> list[Variant]:
        return [variant for variant in self.variants if variant.varied == varied]


def normaliser(fit: Fit) -> Floats:
    """What turns a physical sensitivity into a normalised one."""
    return fit.spreads / fit.spreads[:, None]


def variations(design: Design, shorter: int) -> dict[tuple[str, int], Design]:
    """The networks that robustness is judged on. ``shorter`` is task a's training size."""
    trains = {shorter // 2, shorter, (shorter + design.train) // 2} - {design.train}
    trains = {train for train in trains if _is_enough(replace(design, train=train))}
    hiddens = {design.hidden // 4, design.hidden // 2, design.hidden * 3 // 4} - {0, design.hidden}
    seeds = range(design.seed + 1, design.seed + 1 + _OTHER_SEEDS)
    return {
        **{("seed", seed): replace(design, seed=seed) for seed in seeds},
        **{("training size", train): replace(design, train=train) for train in sorted(trains)},
        **{("hidden size", hidden): replace(design, hidden=hidden) for hidden in sorted(hiddens) or [2]},
    }


def _is_enough(design: Design) -> bool:
    return len(design.training_rows()[0]) >= FEWEST_TRAINING_PATTERNS


def analyse(fit: Fit, variants: Mapping[tuple[str, int], Fit], operations: Sequence[Stretch]) -> Sensitivity:
    stretches = [
        Stretch("the training patterns", range(fit.design.train)),
        Stretch("all patterns", range(len(fit.x))),
    ]
    training, *others = (_average(fit, each) for each in (*stretches, *operations) if fit.complete[each.rows].any())
    compared = []
    for (varied, value), other in variants.items():
        normalised = other.model.mean_jacobian(fit.x[fit.trained]) * normaliser(fit)
        compared.append(Variant(varied, value, normalised, training.distance(normalised)))
    return Sensitivity(fit, training, tuple(others), tuple(compared), _finite_difference_gap(fit))


def _average(fit: Fit, stretch: Stretch) -> Average:
    physical = fit.model.mean_jacobian(fit.x[stretch.rows][fit.complete[stretch.rows]])
    return Average(stretch.name, stretch.rows, physical, physical * normaliser(fit))


def _finite_difference_gap(fit: Fit) -> float:
    x = fit.x[fit.complete]
    x = x[:: 1 + len(x) // _CHECKED_PATTERNS]
    moved = [fit.model.predict(x + step) - fit.model.predict(x - step) for step in np.diag(_STEP * fit.spreads)]
    numeric = np.stack(moved, axis=2) / (2 * _STEP * fit.spreads[:, None])
    return float(np.abs(numeric - fit.model.jacobian(x) * normaliser(fit)).max())
