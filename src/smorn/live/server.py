"""The station, its sources, the webhook and the web server, run together."""

import logging
import socket
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

import uvicorn
from starlette.types import ASGIApp

from smorn.core.errors import InputError
from smorn.live.station import Station
from smorn.live.store import StoreError
from smorn.live.web.guard import is_loopback

Worker = Callable[[Station, Event], None]
_SHORTEST_TOKEN, _TICK_S = 16, 0.25


def check_token(host: str, token: str | None) -> None:
    if (token or not is_loopback(host)) and len(token or "") < _SHORTEST_TOKEN:
        raise InputError(
            f"Listening beyond loopback takes a token, in SMORN_TOKEN, of {_SHORTEST_TOKEN} characters or more. "
            "'openssl rand -hex 16' makes one."
        )


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0].rstrip(".")
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an acknowledgement
    return listener


def tls(certificate: Path | None, private_key: Path | None) -> ssl.SSLContext | None:
    if not (certificate or private_key):
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate or "", private_key, "")
    except OSError as error:
        raise InputError(f"Cannot use --certificate and --private-key, which must be PEM: {error}") from None
    return context


def web_server(app: ASGIApp, context: ssl.SSLContext | None = None) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="error",
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
        ssl_context_factory=(lambda *_: context) if context else None,
    )
    return uvicorn.Server(config)


@contextmanager
def working(station: Station, workers: Sequence[Worker], server: uvicorn.Server) -> Iterator[None]:
    """Run each worker in a thread. If one dies the server stops, rather than show a plant that it no longer watches."""
    stop, failures = Event(), []

    def run(worker: Worker) -> None:
        try:
            worker(station, stop)
        except Exception as error:
            failures.append(error)
            server.should_exit = True

    threads = [Thread(target=run, args=[worker], daemon=True) for worker in (_keep_time, *workers)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(3)
    if failures:
        raise failures[0]


def _keep_time(station: Station, stop: Event) -> None:
    failure = ""
    while not stop.wait(_TICK_S):
        with suppress(StoreError):
            station.tick()
        if failure != station.failure:
            logging.getLogger("smorn").error(station.failure or "The state is being stored again.")
            failure = station.failure
