"""What every estimator gives.

Estimators work on standardised rows x signals. A NaN is a reading that is left out: it has no say in any
estimate, and gets an estimate of its own.
"""

from typing import NamedTuple

from smorn.core.arrays import Floats


class Estimate(NamedTuple):
    """Each is rows x signals."""

    mean: Floats
    variance: Floats
    """Of the residual. It may grow where the other signals are unusual."""
    scores: Floats
    """Residuals over their usual spread in this operating state; 0 where the reading is left out."""
    support: Floats
    """The share of the estimate's precision that is left with these readings left out: 1 if none are."""
    linear: Floats
    """What one linear model estimates."""
