"""The bandit's defaults, apart from the model so that reading a workspace's settings stays quick."""

EXPLORATION = 0.1
POSTERIOR_SCALE = 0.5
