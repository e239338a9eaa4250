"""A fitted reward model. Serving needs this and numpy, and none of the fitting."""

from dataclasses import dataclass

import numpy as np

from banditops.arrays import Floats, Integers
from banditops.models.encoding import Encoder


@dataclass(frozen=True)
class RewardModel:
    encoder: Encoder
    mean: Floats  # arm, coefficient
    covariance: Floats  # arm, coefficient, coefficient; given the shared coefficients
    trials: Floats  # of each arm
    low: float
    high: float
    linear: bool = False  # or else logistic
    spread: Floats | None = (
        None  # the prior variance between arms for each feature, to start another fit from
    )

    def rewards(self, codes: Integers) -> Floats:
        """The expected reward of every arm in each context."""
        scores = self.encoder.design(codes) @ self.mean.T
        return self.low + (self.high - self.low) * (scores if self.linear else logistic(scores))

    def posterior(self, codes: Integers) -> tuple[Floats, Floats]:
        """The mean and standard deviation of every arm's score in each context."""
        design = self.encoder.design(codes)
        return design @ self.mean.T, np.sqrt(np.einsum("acj,cj->ca", design @ self.covariance, design))


def logistic(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
