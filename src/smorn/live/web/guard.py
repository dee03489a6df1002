"""Who may talk to the server."""

import ipaddress
from base64 import b64decode
from contextlib import suppress
from hmac import compare_digest

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_ALWAYS = [
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host.lower() == "localhost"


def refusal(status: int, message: str, **headers: str) -> Response:
    return JSONResponse({"error": message}, status, headers)


class Guard:
    """Without a token the Host header must name this machine: a page can point a name of its own at loopback."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_ALWAYS]
            await send(message)

        await (self._refusal(scope, Headers(scope=scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        host = headers.get("host", "")
        if not self._token and not is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0]):
            return refusal(
                403, "Without a token, smorn answers only to localhost. Set SMORN_TOKEN to use another name."
            )
        is_link = scope["method"] == "GET" and scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
        if is_foreign or headers.get("origin", f"://{host}").partition("://")[2] != host:
            return refusal(403, "Another web page may not use this server.")
        if self._token and scope["path"] != "/health" and not compare_digest(_offered(headers), self._token.encode()):
            message = "Send the token as 'Authorization: Bearer TOKEN' or, in a browser, as the password of any user."
            return refusal(401, message, **{"WWW-Authenticate": 'Basic realm="smorn", charset="UTF-8"'})
        if (
            scope["method"] == "POST"
            and headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json"
        ):
            return refusal(415, "Send JSON, with the header 'Content-Type: application/json'.")
        return None


def _offered(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(credentials).partition(b":")[2]
    return credentials.encode("latin-1") if scheme.lower() == "bearer" else b""
