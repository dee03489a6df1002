"""``smorn serve``."""

from contextlib import ExitStack, closing, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from smorn.cli.options import AS_IT_IS, FalseAlarms, OutOfService, Reading, Smallest, Test, monitor_options
from smorn.core.errors import InputError

if TYPE_CHECKING:
    from smorn.core.record import Record
    from smorn.live.sources.settings import Settings
    from smorn.monitoring.model import Model

_EXTRA = ("starlette", "uvicorn", "prometheus_client", "asyncua", "paho")
_DEMO_SPEED, _DEMO_HEAD_START = 600, 680  # a row a second, from shortly before the drift is named


def serve(
    model: Path | None = None,
    /,
    *,
    source: list[Path] | None = None,
    state: Path | None = None,
    host: str = "127.0.0.1",
    port: int = 8765,
    speed: float | None = None,
    lateness: str | None = None,
    stale_after: str | None = None,
    retention: str = "30d",
    webhook: Annotated[str | None, Parameter(env_var="SMORN_WEBHOOK")] = None,
    certificate: Path | None = None,
    private_key: Path | None = None,
    false_alarms: FalseAlarms = 0.01,
    smallest: Smallest = None,
    test: Test = "windows",
    out_of_service: OutOfService = None,
    reading: Reading = AS_IT_IS,
) -> None:
    """Watch a running plant, and show it in a browser. It only ever reads from the plant.

    Args:
        model: What smorn fit wrote. Without one, a simulated reactor is watched.
        source: A TOML file of OPC UA and MQTT sources, or data to replay. HTTP push is always taken.
        state: The folder for samples, events and the monitor's memory. By default, MODEL.state.
        host: The address to listen on. Any but loopback needs a token in SMORN_TOKEN.
        port: 0 takes a free one.
        speed: How many times as fast as it happened a file is replayed: 1 by default, or inf.
        lateness: How long a row waits for its samples. By default one step, from 5s to 1min.
        stale_after: How long a source may be silent. By default three steps, and 30s at least.
        retention: How long samples and trends are kept. Events are kept for good.
        webhook: A URL to post each new event to.
        certificate: With --private-key, PEM files with which to serve HTTPS.
    """
    if not all(map(find_spec, _EXTRA)):
        raise InputError('smorn serve is an extra. In smorn\'s folder, run: pip install ".[serve]"')
    import gc
    import logging
    import os
    import signal
    from tempfile import TemporaryDirectory

    from smorn.cli.terminal import say
    from smorn.core.alignment import parse_duration
    from smorn.live import server
    from smorn.live.inputs import Inputs
    from smorn.live.options import Options
    from smorn.live.samples import Parser
    from smorn.live.sources.choice import connections
    from smorn.live.sources.replay import Replay
    from smorn.live.station import Station
    from smorn.live.store import Store
    from smorn.live.web.api import PUSH
    from smorn.live.web.app import application
    from smorn.live.webhook import Webhook

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("smorn").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    token, announcer = os.environ.get("SMORN_TOKEN"), Webhook(webhook) if webhook else None
    step, hold, late, stale = (
        None if text is None else parse_duration(text) for text in (reading.step, reading.hold, lateness, stale_after)
    )
    monitoring = monitor_options(false_alarms, smallest, test, out_of_service)
    with ExitStack() as opened, suppress(KeyboardInterrupt):
        folder = state or (model and model.with_suffix(".state")) or Path(opened.enter_context(TemporaryDirectory()))
        loaded, settings, record = _plant(model, source or [], reading)
        loaded.monitor(**monitoring)  # so that a slip is reported before anything is written
        inputs = Inputs.of(loaded, loaded.out_of_service if out_of_service is None else out_of_service, step, hold)
        sources = connections(settings, inputs)
        if record is not None:
            inputs, pace = inputs.held_as_in(record), (1 if model else _DEMO_SPEED) if speed is None else speed
            sources.append(Replay(record, inputs, pace, 0 if model else _DEMO_HEAD_START))
        parser = Parser(inputs, settings.http.tags if settings.http else {})
        names = [each.name for each in sources] + [PUSH] * (settings.http is not None or not sources)
        simulated = loaded.provenance.simulated or (record is not None and record.simulated)
        options = Options(monitoring, late, stale, parse_duration(retention), announcer is not None, simulated)
        server.check_token(host, token)
        tls, listener = server.tls(certificate, private_key), opened.enter_context(server.listen(host, port))
        station = Station(loaded, inputs, opened.enter_context(closing(Store(folder))), options, names)
        opened.enter_context(closing(station))
        web = server.web_server(application(station, parser, token), tls)
        shown = f"[{host}]" if ":" in host else host
        url = f"http{'s' * bool(certificate)}://{shown}:{listener.getsockname()[1]}/"
        say(f"Watching {len(loaded.names)} {'SIMULATED ' * simulated}signals, with the state in {folder}.")
        say(f"Open {url} in a browser. Ctrl+C stops.", "bold")
        with server.working(station, [each.run for each in [*sources, announcer] if each], web):
            gc.freeze()
            gc.set_threshold(100_000)  # or the collector goes through every batch of samples many times
            web.run([listener])


def _plant(model: Path | None, paths: list[Path], reading: Reading) -> tuple["Model", "Settings", "Record | None"]:
    """The model, its sources, and what to replay."""
    from smorn.cli.demo import simulated_plant
    from smorn.cli.terminal import progress_display, say_notes
    from smorn.files.model_file import load
    from smorn.live.sources.settings import Settings, read_sources

    if model is None:
        if paths:
            raise InputError("A --source needs the model of its plant: smorn serve MODEL --source FILE.")
        with progress_display() as progress:
            loaded, _, later = simulated_plant(progress)
        return loaded, Settings(), later
    loaded = load(model)
    if not paths:
        return loaded, Settings(), None
    if any(path.suffix.lower() == ".toml" for path in paths):
        if paths[1:]:
            raise InputError("Give either one TOML file of sources, or data to replay.")
        return loaded, read_sources(paths[0]), None
    record = reading.read(paths, loaded)
    say_notes(record.notes)
    loaded.check(record.take(slice(0)))  # for its signals and units
    return loaded, Settings(), record
