"""The benchmark's settings file."""

from os import PathLike
from pathlib import Path

import msgspec

from smorn.benchmark.settings import Settings
from smorn.core.errors import InputError
from smorn.files.text import read_text


def read_settings(path: str | PathLike[str]) -> Settings:
    """Read benchmark settings from a TOML file."""
    text = read_text(Path(path), most_bytes=1_000_000)
    try:
        return msgspec.toml.decode(text, type=Settings, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: {str(error).replace('`$.', '`')}. See docs/benchmark.md for the fields.") from None
