"""A group of signals that are judged together. A plant of up to 64 signals is one panel.

Everything here is in standardised units.
"""

import numpy as np
from msgspec import Struct

from smorn.core.arrays import Flags, Floats, Integers
from smorn.estimators.classical import Aakr, Autoassociative, Mset, Pca
from smorn.estimators.estimate import Estimate
from smorn.estimators.mixture import Mixture
from smorn.estimators.network_bank import NetworkBank

Estimator = Mixture | Pca | Aakr | Mset | Autoassociative
TAIL_SHARES = np.array([1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3])
"""Where the tails of the held-out evidence are tabulated, so that limits can be set without refitting."""


class Knowledge(Struct, frozen=True, eq=False):
    """What is learned from training rows."""

    estimator: Estimator
    networks: NetworkBank | None
    ranges: Floats
    """3 x signals: the lowest and highest training values, and the estimates' RMS distance from a linear model."""
    kinship: Floats
    """Squared correlations: how far one signal's excursion makes another's estimate an extrapolation."""
    dynamics: Floats
    """Turns a row's scores, the previous row's and a 1 into innovations that are white in training."""


class Calibration(Struct, frozen=True, eq=False):
    """How that knowledge fared on held-out blocks. Tails are tabulated along the first axis."""

    blend: Floats
    """2 x signals: the shares of the linear model and the network. The estimator has the rest."""
    interval: Floats
    """Half the 95% interval, in the estimator's standard deviations."""
    explained: Floats
    """The share of each signal's variance that the others explain."""
    rows: int
    drift_scales: Floats
    """Windows x signals: the 90% quantile of the drift evidence."""
    independent_rows: float
    """How many independent residuals the history held of its slowest signal."""
    drift_tails: Floats
    """Shares x windows: of the largest scaled drift evidence among the signals."""
    own_drift_tails: Floats
    """Shares x windows x signals: of each signal's scaled drift evidence."""
    noise_centres: Floats
    noise_tails: Floats
    spike_tails: Floats
    process_centre: float
    process_tails: Floats


class Panel(Struct, frozen=True, eq=False):
    members: Integers
    """The model's signals in this panel."""
    owned: Flags
    """Those that it answers for. The others belong to another panel, and only inform it."""
    knowledge: Knowledge
    calibration: Calibration

    def blended(self, rows: Floats, estimate: Estimate) -> Floats:
        """The estimates that users get. A network gives up its share if one of its inputs is left out."""
        if self.knowledge.networks is None:
            return estimate.mean
        linear, network = self.calibration.blend
        extra = self.knowledge.networks.predict(rows) - estimate.mean
        extra[np.isnan(extra)] = 0
        return estimate.mean + linear * (estimate.linear - estimate.mean) + network * extra
