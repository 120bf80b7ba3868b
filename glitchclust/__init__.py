"""Sort gravitational-wave detector glitches into families, without labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glitchclust.base.errors import GlitchclustError
    from glitchclust.config.sections import Config
    from glitchclust.estimators import FeatureClusterer, GlitchClusterer
    from glitchclust.evaluation import evaluate
    from glitchclust.exports.command import export
    from glitchclust.histories.command import history
    from glitchclust.pipeline import classify, run, save
    from glitchclust.runs.editing import label, recut
    from glitchclust.runs.run import Run
    from glitchclust.runs.store import load
    from glitchclust.showing.command import show
    from glitchclust.showing.likes import similar
    from glitchclust.subtraction.command import subtract
    from glitchclust.witnesses.command import witness

__version__ = "0.3.0"

# Each name is imported on first use, so that `glitchclust --help` answers at once.
_HOMES = {
    "Config": "config.sections",
    "FeatureClusterer": "estimators",
    "GlitchClusterer": "estimators",
    "GlitchclustError": "base.errors",
    "Run": "runs.run",
    "classify": "pipeline",
    "evaluate": "evaluation",
    "export": "exports.command",
    "history": "histories.command",
    "label": "runs.editing",
    "load": "runs.store",
    "recut": "runs.editing",
    "run": "pipeline",
    "save": "pipeline",
    "show": "showing.command",
    "similar": "showing.likes",
    "subtract": "subtraction.command",
    "witness": "witnesses.command",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
