"""smorn learns how a plant's signals move together.

Public names are imported on first use, so that ``import smorn`` and ``smorn --help`` answer at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from smorn.core.errors import InputError as InputError
from smorn.core.errors import SmornError as SmornError
from smorn.core.version import VERSION

if TYPE_CHECKING:
    from smorn.estimators.network import Network as Network
    from smorn.estimators.training.train import train_network as train_network

_HOMES = {
    "Network": "estimators.network",
    "train_network": "estimators.training.train",
}

__version__ = VERSION
__all__ = ["InputError", "SmornError"]
__all__ += _HOMES


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'smorn' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"smorn.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
