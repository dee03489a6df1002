"""The release number."""

import hashlib
from functools import cache
from pathlib import Path

VERSION = "0.1.0"


@cache
def code_digest() -> str:
    """Tells apart two installations that have the same version number."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(package.rglob("*.py"), key=lambda path: path.parts):
        digest.update(path.read_bytes().replace(b"\r", b""))
    return digest.hexdigest()
