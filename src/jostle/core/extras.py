"""Libraries that come with one of the package's extras."""

from importlib import import_module
from typing import Any

from jostle.core.errors import InputError


def need(module: str, extra: str, purpose: str) -> Any:
    """The module, or an error that says what to install."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs the package {error.name}. In jostle's folder, "
            f'run: pip install ".[{extra}]".'
        ) from None
