"""Text from a user's file."""

from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from smorn.core.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_text(path: Path, most_bytes: int) -> str:
    """The file's text, with ``\\n`` line ends and without a DOS end mark."""
    try:
        if (size := path.stat().st_size) > most_bytes:
            raise InputError(f"{path} has {size / 1e6:,.0f} MB, and the limit for it is {most_bytes / 1e6:,.0f} MB.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return decode(content, path)


def decode(content: bytes, path: Path) -> str:
    match = _match(content)
    text = str(match or "").removeprefix("\ufeff").partition("\x1a")[0]
    if match is None or "\0" in text.rstrip("\0"):
        raise InputError(f"{path} is not a text file. Save it as CSV or plain text, in UTF-8.")
    return text.rstrip("\0").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(start: bytes) -> str:
    return match.encoding if (match := _match(start)) else "utf_8"


def _match(content: bytes) -> CharsetMatch | None:
    return from_bytes(content, cp_isolation=_ENCODINGS, threshold=10).best()
