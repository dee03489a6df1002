"""smorn serve on a simulated plant of 12 signals, through HTTP push: python benchmarks/live.py

Kills: the server gets SIGKILL at 20 random moments while batches are posted, and what was not answered is sent again.
Throughput: beside monitor.update and the same durable SQLite writes in one process, with no HTTP and no JSON.
Delay: from posting a spiked sample to its event arriving at a webhook. Memory: the server's, over a million samples.
"""

import http.client
import http.server
import json
import random
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from queue import Queue
from statistics import median
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
from synthetic import plant

import smorn
from smorn.live.inputs import Inputs
from smorn.live.store import Store, packed
from smorn.live.trends import Trends
from smorn.reports.monitoring.exports import event_fields

SIGNALS = 12


@contextmanager
def serving(model: Path, state: Path, *options: str) -> Iterator[tuple[subprocess.Popen, http.client.HTTPConnection]]:
    command = [sys.executable, "-m", "smorn", "serve", model, "--state", state, "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        port = next(int(found[1]) for line in process.stdout if (found := re.search(r"Open \S+:(\d+)", line)))
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            try:
                yield process, connection
            finally:
                process.kill()


def ask(connection: http.client.HTTPConnection, path: str, body: bytes | None = None):
    connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"})
    answer = connection.getresponse()
    assert answer.status == 200, answer.read()
    return json.loads(answer.read())


def pieces(record: smorn.Record, size: int) -> list[smorn.Record]:
    return [record.take(slice(first, first + size)) for first in range(0, len(record), size)]


def as_body(record: smorn.Record) -> bytes:
    rows = zip(record.times.astype(str).tolist(), record.values.tolist(), strict=True)
    return msgspec.json.encode([{"time": at, "values": dict(zip(record.names, row, strict=True))} for at, row in rows])


def kills(model: Path, folder: Path) -> None:
    record, chance = plant(150_000, SIGNALS, 1), random.Random(0)
    for number, start in enumerate(range(1000, len(record), 1500)):
        record.values[start : start + [1, 700, 300][number % 3], number % SIGNALS] += [3, 0.5, np.nan][number % 3]
    bodies, answered, lost, killed = [as_body(piece) for piece in pieces(record, 50)], 0, 0, 0
    while answered < len(bodies):
        with serving(model, folder / "kills") as (process, connection), suppress(OSError, http.client.HTTPException):
            lost += max(50 * answered - ask(connection, "/api/status")["samples"], 0)
            if killed < 20:
                threading.Timer(chance.uniform(0, 0.4), process.kill).start()
            for body in bodies[answered:]:
                ask(connection, "/api/samples", body)
                answered += 1
        killed += answered < len(bodies)
    with serving(model, folder / "kills") as (_, connection):
        status, events = ask(connection, "/api/status"), ask(connection, "/api/events")
    expected = [event_fields(event) for event in smorn.load(model).check(record).events]
    same = [{name: each[name] for name in expected[0]} for each in events] == expected
    print(
        f"{killed} kills: {status['samples']:,} samples of {len(record):,}, {lost} lost, {status['repeated']} repeats"
    )
    print(f"  {len(events)} events, {'the same as' if same else 'DIFFERENT from'} check's {len(expected)}")


def bare_seconds(model: smorn.Model, batches: list[smorn.Record], folder: Path) -> float:
    inputs, monitor = Inputs.of(model, None), model.monitor()
    records = [inputs.record(each.times, each.values, np.zeros(each.values.shape, bool)) for each in batches]
    samples = [
        [
            (at, packed(dict(zip(each.names, row, strict=True))))
            for at, row in zip(each.times.view(int).tolist(), each.values.tolist(), strict=True)
        ]
        for each in records
    ]
    with closing(Store(folder)) as store:
        trends, began = Trends(store, model, inputs), time.perf_counter()
        for record, rows in zip(records, samples, strict=True):
            with store.transaction():
                store.database.executemany("REPLACE INTO samples VALUES (?, ?)", rows)
                trends.add(record, monitor.update(record))
        return time.perf_counter() - began


def throughput(model: Path, folder: Path) -> None:
    print("| Batch | Bare, samples/s | Served, samples/s | Share |\n|--:|--:|--:|--:|")
    for size in 100, 1000, 10_000:
        batches = pieces(plant(min(300 * size, 100_000), SIGNALS, 2), size)
        bodies, bare, served = [as_body(each) for each in batches], [], []
        for attempt in range(5):
            bare.append(bare_seconds(smorn.load(model), batches[1:], folder / f"bare{size}-{attempt}"))
            with serving(model, folder / f"served{size}-{attempt}", "--retention", "999d") as (_, connection):
                ask(connection, "/api/samples", bodies[0])
                began = time.perf_counter()
                for body in bodies[1:]:
                    ask(connection, "/api/samples", body)
                served.append(time.perf_counter() - began)
        count, ours, theirs = size * len(bodies[1:]), median(served), median(bare)
        print(f"| {size:,} | {count / theirs:,.0f} | {count / ours:,.0f} | {theirs / ours:.2f} |")


def delay(model: Path, folder: Path) -> None:
    arrivals, record, to_answer, to_hook = Queue(), plant(2000, SIGNALS, 3), [], []
    record.values[50::40, 0] += 5

    class Hook(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            if json.loads(self.rfile.read(int(self.headers["Content-Length"])))["kind"] == "spike":
                arrivals.put(time.perf_counter())
            self.send_response_only(204)
            self.end_headers()

    hook = http.server.HTTPServer(("127.0.0.1", 0), Hook)
    threading.Thread(target=hook.serve_forever, daemon=True).start()
    with serving(model, folder / "delay", "--webhook", f"http://127.0.0.1:{hook.server_port}") as (_, connection):
        for row, body in enumerate(map(as_body, pieces(record, 1))):
            began = time.perf_counter()
            ask(connection, "/api/samples", body)
            if row >= 50 and row % 40 == 10:
                to_answer.append(time.perf_counter() - began)
                to_hook.append(arrivals.get(timeout=10) - began)
    for name, seconds in ("stored and answered", to_answer), ("at the webhook", to_hook):
        print(f"Sample to event, {name}: median {1000 * median(seconds):.1f} ms, worst {1000 * max(seconds):.1f} ms")


def memory(model: Path, folder: Path) -> None:
    with serving(model, folder / "memory") as (process, connection):
        for number, piece in enumerate(pieces(plant(1_000_000, SIGNALS, 4), 1000), 1):
            ask(connection, "/api/samples", as_body(piece))
            if number in (100, 250, 500, 1000):
                kilobytes = int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
                disk = sum(path.stat().st_size for path in (folder / "memory").iterdir())
                print(
                    f"After {1000 * number:,} samples: {kilobytes / 1000:.0f} MB of memory, {disk / 1e6:.0f} MB on disk"
                )


if __name__ == "__main__":
    with TemporaryDirectory(dir=".") as scratch:  # on a real disk, which the temporary folder may not be
        smorn.save(smorn.fit(plant(10_000, SIGNALS)), path := Path(scratch) / "plant.smorn")
        for part in sys.argv[1:] or ["kills", "throughput", "delay", "memory"]:
            globals()[part](path, Path(scratch))
