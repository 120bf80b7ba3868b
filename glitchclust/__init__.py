"""Sort gravitational-wave detector glitches into families, without labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glitchclust.editing import label, recut
    from glitchclust.errors import GlitchclustError
    from glitchclust.estimators import FeatureClusterer, GlitchClusterer
    from glitchclust.evaluation import evaluate
    from glitchclust.exports import export
    from glitchclust.io.run_folder import load
    from glitchclust.pipeline import classify, run, save
    from glitchclust.results import Run
    from glitchclust.settings import Config
    from glitchclust.subtraction import subtract

__version__ = "0.1.0"
__all__ = [
    "Config",
    "FeatureClusterer",
    "GlitchClusterer",
    "GlitchclustError",
    "Run",
    "classify",
    "evaluate",
    "export",
    "label",
    "load",
    "recut",
    "run",
    "save",
    "subtract",
]

# Each name is imported on first use, so that `glitchclust --help` answers at once.
_HOMES = (
    "errors",
    "settings",
    "io.run_folder",
    "editing",
    "pipeline",
    "estimators",
    "evaluation",
    "exports",
    "subtraction",
)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{home}") for home in _HOMES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return __all__
