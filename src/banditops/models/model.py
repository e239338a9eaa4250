"""The model that a bandit acts on. Serving needs this and numpy, and none of the fitting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from banditops.arrays import Floats, Integers
from banditops.models.encoding import Encoder


@dataclass(frozen=True, eq=False)
class Term:
    """Columns of a design that depend on no feature, on one or on a pair."""

    features: tuple[int, ...]  # positions in the encoder
    basis: Floats  # an axis for each feature's codes, then one for the columns

    @property
    def width(self) -> int:
        return self.basis.shape[-1]

    def columns(self, codes: Integers) -> Floats:
        if not self.features:
            return self.basis[None].repeat(len(codes), axis=0)
        return self.basis[tuple(codes[:, at] for at in self.features)]


@dataclass(frozen=True)
class ArmModel:
    """Scores that compare arms within a request. What moves all arms alike may be left out."""

    encoder: Encoder
    terms: Sequence[Term]
    mean: Floats  # arm, column
    covariance: Floats  # arm, column, column
    trials: Floats  # of each arm

    def design(self, codes: Integers) -> Floats:
        return np.concatenate([term.columns(codes) for term in self.terms], axis=1)

    def scores(self, codes: Integers) -> Floats:
        return self.design(codes) @ self.mean.T

    def posterior(self, codes: Integers) -> tuple[Floats, Floats]:
        """The mean and standard deviation of every arm's score in each context."""
        design = self.design(codes)
        return design @ self.mean.T, np.sqrt(np.einsum("acj,cj->ca", design @ self.covariance, design))

    @property
    def drivers(self) -> list[str]:
        """The features and pairs that it acts on."""
        names = (" x ".join(self.encoder.features[at].name for at in term.features) for term in self.terms)
        return [name for name in dict.fromkeys(names) if name]
