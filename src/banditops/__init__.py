"""The daily cycle of a contextual bandit. These names run its statistics on a DataFrame."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from banditops.analysis.candidates import Grid
    from banditops.analysis.causal import ArmComparison, Heterogeneity, arm_ctr, compare_arms, heterogeneity
    from banditops.analysis.evaluation import Evaluation, evaluate
    from banditops.errors import BanditopsError
    from banditops.logs.frame import Logs
    from banditops.models.bandit import Bandit
    from banditops.models.choice import Choice

__all__ = [
    "ArmComparison",
    "Bandit",
    "BanditopsError",
    "Choice",
    "Evaluation",
    "Grid",
    "Heterogeneity",
    "Logs",
    "arm_ctr",
    "compare_arms",
    "evaluate",
    "heterogeneity",
]

# Each name loads on first use, so that a command or a server pays only for what it needs.
_MODULES = {
    "ArmComparison": "analysis.causal",
    "Bandit": "models.bandit",
    "BanditopsError": "errors",
    "Choice": "models.choice",
    "Evaluation": "analysis.evaluation",
    "Grid": "analysis.candidates",
    "Heterogeneity": "analysis.causal",
    "Logs": "logs.frame",
    "arm_ctr": "analysis.causal",
    "compare_arms": "analysis.causal",
    "evaluate": "analysis.evaluation",
    "heterogeneity": "analysis.causal",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'banditops' has no attribute {name!r}")
    return getattr(import_module(f"banditops.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
