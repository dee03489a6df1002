"""The TOML file that names the sources and maps their tags to signals."""

import os
from pathlib import Path
from typing import Literal
from urllib.parse import SplitResult, urlsplit

from msgspec import Struct, structs

from smorn.core.errors import InputError
from smorn.files.settings import read_toml


class Http(Struct, forbid_unknown_fields=True):
    tags: dict[str, str] = {}


class Connection(Struct, forbid_unknown_fields=True, kw_only=True):
    url: str
    name: str = ""
    tags: dict[str, str] = {}
    user: str | None = None
    password_env: str | None = None
    certificate: str | None = None
    private_key: str | None = None
    private_key_password_env: str | None = None
    server_certificate: str | None = None

    def address(self, *schemes: str) -> SplitResult:
        address = split_url(self.url, schemes)
        if address.username is not None:
            raise InputError(f"Keep the password for {address.hostname} out of its URL: give user and password_env.")
        if bool(self.certificate) != bool(self.private_key):
            raise InputError(f"{self.url} needs both a certificate and its private_key, or neither.")
        return address


class OpcUa(Connection, kw_only=True):
    security: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"] = "Basic256Sha256"
    user_certificate: bool = False


class Mqtt(Connection, kw_only=True):
    topics: list[str] = []


class Settings(Struct, forbid_unknown_fields=True):
    opcua: OpcUa | list[OpcUa] = []
    mqtt: Mqtt | list[Mqtt] = []
    http: Http | None = None

    @property
    def connections(self) -> list[OpcUa | Mqtt]:
        return [each for kind in (self.opcua, self.mqtt) for each in (kind if isinstance(kind, list) else [kind])]


def read_sources(path: Path) -> Settings:
    """Certificates and keys are looked for beside the file."""
    settings = read_toml(path, Settings, "docs/live.md")
    for connection in settings.connections:
        for field in "certificate", "private_key", "server_certificate":
            if name := getattr(connection, field):
                if not (file := path.parent / Path(name).expanduser()).is_file():
                    raise InputError(f"{path}: there is no {field} at {file}.")
                structs.force_setattr(connection, field, str(file))
    return settings


def split_url(url: str, schemes: tuple[str, ...]) -> SplitResult:
    """The message leaves the URL out, since it may hold a secret."""
    try:
        address = urlsplit(url)
        if address.scheme in schemes and address.hostname and address.port != 0:
            return address
    except ValueError:
        pass
    raise InputError(f"That is no URL of the form {' or '.join(f'{scheme}://host:port' for scheme in schemes)}.")


def secret(variable: str | None) -> str | None:
    if variable and not os.environ.get(variable):
        raise InputError(
            "A password is named in the sources, but its environment variable is not set. "
            "password_env holds the variable's name, not the password."
        )
    return os.environ[variable] if variable else None
