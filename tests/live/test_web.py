import http.server
import json
import threading

import pytest
from prometheus_client.parser import text_string_to_metric_families

from smorn.live.webhook import Webhook

MINUTE = 60_000
TOKEN = "a-token-for-the-tests"


@pytest.fixture
def client(open_station, host):
    return host(open_station())


@pytest.fixture
def receiver():
    """A webhook that first gives the answers in ``refusals``."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = self.rfile.read(int(self.headers["Content-Length"])), (server.refusals or [204]).pop(0)
            if status == 204:
                server.taken.append(json.loads(body) | {"login": self.headers["Authorization"]})
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.refusals, server.taken, server.url = [], [], f"http://me:pw@127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_status_metrics_and_trends(client, troubled, as_items):
    assert client.get("/api/status").json()["verdict"] == "No row has been judged yet."
    assert client.get("/chart?signal=flow").json() is None
    for expected in {"samples": 900, "repeated": 0}, {"samples": 0, "repeated": 900}:
        assert client.post("/api/samples", json=as_items(troubled)).json().items() >= expected.items()
    status, found = client.get("/api/status").json(), metrics(client)
    assert (status["samples"], status["verdict"], status["alarm"]) == (
        900,
        "Recalibrate flow. All readings were judged.",
        True,
    )
    assert [each["name"] for each in status["signals"] if each["state"] != "ok"] == ["flow"]
    assert found["smorn_samples_total",] == found["smorn_refused_total", "repeated"] == 900
    assert (found["smorn_faulty", "flow"], found["smorn_faulty", "power"], found["smorn_open_events", "drift"]) == (
        1,
        0,
        1,
    )
    trend = client.get("/api/trend", params={"signal": "flow", "rows": 5}).json()
    assert trend["measured"] == troubled["flow"][-5:].tolist()
    assert trend["estimate"] == pytest.approx(troubled["flow"][-5:] - 12, abs=6)
    assert [each["kind"] for each in client.get("/api/events?ended=0").json()] == ["drift"]


def test_a_silent_source_is_an_event_and_no_calm_screen(open_station, host, troubled, as_items, clock, until):
    client, items = host(open_station()), as_items(troubled)
    client.post("/api/samples", json=items[:50])
    assert (
        client.get("/api/status").json()["verdict"]
        == "No sensor fault and no process anomaly. All readings were judged."
    )
    clock.ms += 31 * MINUTE
    client.post("/api/samples", json=items[:50])  # old news
    (event,) = until(lambda: client.get("/api/events").json())
    assert (event["kind"], event["involved"], event["end"]) == ("stale", "HTTP push", None)
    client.stop()
    status = (client := host(open_station())).get("/api/status").json()
    assert status["verdict"].startswith("HTTP push has been silent since")
    assert {each["state"] for each in status["signals"]} == {"stale"}
    assert (client.get("/health").status_code, metrics(client)["smorn_source_stale", "HTTP push"]) == (503, 1)
    client.post("/api/samples", json=items[50:60])
    assert [(each["id"], bool(each["end"])) for each in client.get("/api/events").json()] == [(event["id"], True)]
    assert client.get("/health").status_code == 200


def test_notes_survive_a_restart_and_the_events_growth(open_station, host, troubled, as_items):
    client, items = host(open_station()), as_items(troubled)
    client.post("/api/samples", json=items[:600])
    path = f"/api/events/{client.get('/api/events').json()[-1]['id']}"
    client.post(f"{path}/acknowledge", json={}).raise_for_status()
    client.post(f"{path}/comments", json={"text": "Work order raised", "author": "day shift"}).raise_for_status()
    client.stop()
    (client := host(open_station())).post("/api/samples", json=items[600:])
    event = client.get("/api/events").json()[-1]
    assert event["acknowledged"]
    assert [(each["author"], each["text"]) for each in event["comments"]] == [("day shift", "Work order raised")]


def test_the_webhook_is_tried_until_it_takes_each_event(open_station, host, receiver, troubled, as_items, clock, until):
    receiver.refusals = [500, 302]
    open_station(announces=True).push(as_items(troubled))
    client = host(open_station(announces=True), Webhook(receiver.url).run)
    until(lambda: len(receiver.taken) == 2)
    assert client.get("/api/status").json()["undelivered"] == 2
    clock.ms += 1000
    until(lambda: not client.get("/api/status").json()["undelivered"])
    assert [each["kind"] for each in receiver.taken] == ["missing", "drift", "frozen", "spike"]
    assert receiver.taken[0]["login"] == "Basic bWU6cHc="


def test_a_mute_is_recorded_and_ends(open_station, host, receiver, troubled, as_items, until):
    client, items = host(open_station(announces=True), Webhook(receiver.url).run), as_items(troubled)
    client.post("/api/samples", json=items[:50])
    mute = client.post("/api/mutes", json={"duration": "10d", "reason": "Outage"}).json()
    client.post("/api/samples", json=items[50:700])
    assert [each["muted"] for each in client.get("/api/events").json()] == [True] * 4
    status = client.get("/api/status").json()
    assert (status["verdict"], status["undelivered"], receiver.taken) == (
        "1 finding muted for planned work: flow.",
        0,
        [],
    )
    client.delete(f"/api/mutes/{mute['id']}").raise_for_status()
    assert [each["kind"] for each in until(lambda: receiver.taken)] == ["drift"]
    assert [each["muted"] for each in client.get("/api/events").json()] == [True, True, True, False]


def test_bad_requests_are_told_why(client):
    for path, body, status, words in [
        ("/api/samples", b'[{"time": "2025-01-01", "values": {"flow": NaN}}]', 400, "null where Python has NaN"),
        ("/api/samples", b"[" * 100_000, 400, "no JSON"),
        ("/api/samples", b'["\xff"]', 400, "no JSON"),
        ("/api/samples", b"{}", 400, "a list of samples"),
        ("/api/samples", b'[{"time": "yesterday", "values": {}}]', 400, "ISO 8601"),
        ("/api/samples", b" " * 17_000_000, 413, "arge"),
        ("/api/samples", iter([b" " * 1_000_000] * 17), 413, "arge"),
        ("/api/events/7/acknowledge", b"{}", 404, "no event '7'"),
        ("/api/events/7/comments", json.dumps({"text": "x" * 2001}), 400, "2000"),
        ("/api/mutes", b'{"duration": "soon"}', 400, "duration"),
        ("/api/mutes", b'{"duration": "1h", "start": "noon"}', 400, "start"),
        ("/api/mutes", b'{"duration": "1h", "signal": "flw"}', 404, "no signal 'flw'"),
    ]:
        answer = client.post(path, content=body, headers={"Content-Type": "application/json"})
        assert (answer.status_code, words in answer.text) == (status, True), answer.text
    assert client.get("/api/trend?signal=flow&rows=1e9").status_code == 400
    assert client.get("/api/status").json()["samples"] == 0


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example:80"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Host": "[::1]:80", "Origin": "http://[::1]:80", "Content-Type": "application/json; charset=utf-8"}, 200),
    ],
)
def test_only_its_own_page_and_programs_may_post(client, headers, status):
    assert client.post("/api/samples", json=[], headers=headers).status_code == status


def test_a_token_guards_all_but_health(open_station, host):
    client = host(open_station(), token=TOKEN)
    for path in "/", "/board", "/metrics", "/api/events":
        assert client.get(path).status_code == client.get(path, auth=(TOKEN, "wrong")).status_code == 401
        assert client.get(path, auth=("anyone", TOKEN)).status_code == 200
        assert client.get(path, headers={"Authorization": f"Bearer {TOKEN}", "Host": "plant"}).status_code == 200
    assert client.get("/health").json() == {"healthy": True}
