"""Writing files whole, and never over the user's own."""

import fnmatch
import hashlib
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from smorn.core.ahead import ahead
from smorn.core.errors import InputError

MANIFEST = ".smorn-files"
"""Lists what smorn wrote in a folder, in the format of ``sha256sum``."""
Content = bytes | Iterator[bytes]
"""A large file comes in pieces."""


def check_file(path: Path, is_ours: Callable[[bytes], bool]) -> None:
    """Refuse a path that holds anything but an earlier output. ``is_ours`` is shown the file's start."""
    with _reported(path):
        if os.path.lexists(path):
            with path.open("rb") as file:
                if path.is_symlink() or not is_ours(file.read(4096)):
                    raise _foreign(path)


def write_file(path: Path, content: bytes, is_ours: Callable[[bytes], bool]) -> None:
    check_file(path, is_ours)
    with _reported(path), _drafts() as draft:
        draft(path, content)


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder in which any of these names is taken by a file that smorn did not write."""
    with _reported(folder):
        if os.path.lexists(folder) and not folder.is_dir():
            raise _foreign(folder)
        written = _read_manifest(folder)
        for name in names:
            if os.path.lexists(folder / name) and not (name in written and (folder / name).is_file()):
                raise _foreign(folder / name)


def write_folder(folder: Path, files: Iterable[tuple[str, Content]], outdated: Iterable[str] = ()) -> list[Path]:
    """Write these named files, remove smorn's earlier ones that match ``outdated``, and leave all others alone.

    Nothing changes until every new file is on the disk. An earlier output that the user has edited since
    is kept under another name; those paths are returned.
    """
    check_folder(folder, ())
    with _reported(folder):
        before, hashes = _read_manifest(folder), {}
        with _drafts() as draft:
            for name, content in files:
                hashes[name] = {draft(folder / name, content)}
            check_folder(folder, hashes)
            gone = {name for pattern in outdated for name in fnmatch.filter(before, pattern)} - hashes.keys()
            touched = [name for name in before if name in hashes or name in gone]
            kept = [_set_aside(folder / name) for name in touched if _is_edited(folder / name, before[name])]
            # Both versions are listed during the swap, so that a run which dies in it can be repeated.
            _write_manifest(folder, {n: before.get(n, set()) | hashes.get(n, set()) for n in before | hashes})
        for name in gone:
            (folder / name).unlink(missing_ok=True)
        _write_manifest(folder, {name: each for name, each in before.items() if name not in gone} | hashes)
        for leftover in folder.glob(f".smorn-{'[0-9a-f]' * 12}.part"):  # of a run that was killed
            leftover.unlink(missing_ok=True)
    return kept


def is_intact(folder: Path, names: Iterable[str] = ()) -> bool:
    """Whether these files, or else all that smorn wrote in the folder, are still as it wrote them."""
    written = _read_manifest(folder)
    return bool(written) and all(
        len(hashes := written.get(name, set())) == 1
        and (folder / name).is_file()
        and not _is_edited(folder / name, hashes)
        for name in names or written
    )


@contextmanager
def _drafts() -> Iterator[Callable[[Path, Content], str]]:
    """Give a function that writes a draft beside a file, and returns its hash. A clean exit swaps all the drafts in."""
    drafts: dict[Path, Path] = {}

    def draft(path: Path, content: Content) -> str:
        path.parent.mkdir(parents=True, exist_ok=True)
        drafts[path] = path.with_name(f".smorn-{secrets.token_hex(6)}.part")
        digest = hashlib.sha256()
        with drafts[path].open("xb") as file:
            for piece in [content] if isinstance(content, bytes) else ahead(content):
                file.write(piece)
                digest.update(piece)
            file.flush()
            os.fsync(file.fileno())
        return digest.hexdigest()

    try:
        yield draft
        for path, written in drafts.items():
            written.replace(path)
    finally:
        for written in drafts.values():
            with suppress(OSError):
                written.unlink()


def _read_manifest(folder: Path) -> dict[str, set[str]]:
    written: dict[str, set[str]] = {}
    if (folder / MANIFEST).is_file():
        for line in (folder / MANIFEST).read_text("utf-8", "replace").splitlines():
            digest, _, name = line.partition("  ")
            if folder.resolve() in (folder / name).resolve().parents:
                written.setdefault(name, set()).add(digest)
    return written


def _write_manifest(folder: Path, hashes: Mapping[str, set[str]]) -> None:
    lines = [f"{digest}  {name}\n" for name in sorted(hashes) for digest in sorted(hashes[name])]
    with _drafts() as draft:
        draft(folder / MANIFEST, "".join(lines).encode())


def _is_edited(path: Path, digests: set[str]) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() not in digests


def _set_aside(path: Path) -> Path:
    names = (path.with_name(f"{path.stem}.edited-{number}{path.suffix}") for number in count(1))
    return path.rename(next(name for name in names if not os.path.lexists(name)))


def _foreign(path: Path) -> InputError:
    return InputError(f"{path} exists, and smorn did not write it. Move it, or choose another --out.")


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
