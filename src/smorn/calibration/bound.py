"""A 95%/95% bound on a channel's filtered deviation."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from smorn.core.arrays import Floats

_FEWEST = 4
_PLAIN_TREND = 5.0  # standard errors


@dataclass(frozen=True)
class Bound:
    """With 95% confidence, 95% of the filtered deviations lie within ``mean ± margin``."""

    mean: float
    margin: float

    @property
    def worst(self) -> float:
        return abs(self.mean) + self.margin


def filtered(values: Floats, length: int) -> Floats:
    """The means of consecutive blocks, the last of which ends with the last value."""
    return values[len(values) % length :].reshape(-1, length).mean(axis=1)


def independent_count(values: Floats) -> float:
    """How many independent values these are worth. The correlation is raised, as short series understate it."""
    centred, count = values - values.mean(), len(values)
    correlation = float(centred[1:] @ centred[:-1] / (centred @ centred or 1))
    correlation += (1 + 4 * max(correlation, 0)) / count + 0.5 * np.sqrt((1 - correlation**2) / count)
    correlation = min(max(correlation, 0.0), 0.999)
    return count * (1 - correlation) / (1 + correlation)


def tolerance_bound(values: Floats) -> Bound:
    """Howe's (1969) two-sided tolerance factor, for the number of independent values.

    Values with a plain trend are bounded about their line, where it stands at the end.
    """
    if len(values) < _FEWEST:
        return Bound(float(values.mean()) if len(values) else np.nan, np.inf)
    ages = np.linspace(-1, 0, len(values))
    slope, now = np.polyfit(ages, values, 1)
    about_line = values - now - slope * ages
    count = max(independent_count(about_line), _FEWEST)
    if abs(slope) > _PLAIN_TREND * np.sqrt(12 / count) * about_line.std(ddof=2):
        return Bound(float(now), _factor(count - 2, 4 / count) * float(about_line.std(ddof=2)))
    count = max(independent_count(values), _FEWEST)
    return Bound(float(values.mean()), _factor(count - 1, 1 / count) * float(values.std(ddof=1)))


def _factor(freedom: float, leverage: float) -> float:
    return float(1.96 * np.sqrt(freedom * (1 + leverage) / chdtri(freedom, 0.95)))
