"""Models that are fitted on counts: rewards, propensities and the bandit."""
