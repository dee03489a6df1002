"""A real broker and a real OPC UA server, on loopback."""

import asyncio
import getpass
import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress
from datetime import UTC

import pytest
from asyncua import ua
from asyncua.crypto.cert_gen import setup_self_signed_certificate
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.sync import Server
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from paho.mqtt import publish
from paho.mqtt.client import MQTTMessage

from smorn.live.inputs import Inputs
from smorn.live.plant import Plant
from smorn.live.samples import now_ms
from smorn.live.sources import mqtt
from smorn.live.sources.settings import read_sources

PASSWORD = "for-the-tests"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder, uses = tmp_path_factory.mktemp("keys"), [x509.OID_SERVER_AUTH, x509.OID_CLIENT_AUTH]
    for name in "server", "client", "other":
        der = folder / f"{name}.der"
        asyncio.run(
            setup_self_signed_certificate(folder / f"{name}_key.pem", der, f"urn:{name}", "localhost", uses, {})
        )
        der.with_suffix(".pem").write_bytes(x509.load_der_x509_certificate(der.read_bytes()).public_bytes(Encoding.PEM))
    return folder


@pytest.fixture
def watch(open_station, host, live_model, tmp_path, monkeypatch):
    """Serve the sources of this TOML text."""

    def watch(text, password=PASSWORD):
        monkeypatch.setenv("PLANT_PASSWORD", password)
        (tmp_path / "sources.toml").write_text(text)
        plant = Plant.connected(live_model, Inputs.of(live_model, None), read_sources(tmp_path / "sources.toml"))
        (source,) = plant.sources
        station = open_station(sources=[source.name], wall=now_ms, inputs=plant.inputs, stale_after=1500, lateness=1000)
        client = host(station, source.run)
        client.status, client.station = lambda: client.get("/api/status").json(), station
        client.is_connected = lambda: station.troubles.get(source.name) == ""
        client.findings = lambda: {key: each for key, each in station.events().items() if each.kind != "stale"}
        return client

    return watch


@pytest.fixture
def broker(keys, tmp_path, free_port, until):
    """Starts Mosquitto with TLS and a password, and gives a function that stops it."""
    program = shutil.which("mosquitto", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if not program and not os.environ.get("CI"):
        pytest.skip("Mosquitto is not installed")
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "passwords", "smorn", PASSWORD], check=True)
    (tmp_path / "mosquitto.conf").write_text(
        f"user {getpass.getuser()}\nlistener {free_port} 127.0.0.1\npassword_file {tmp_path}/passwords\n"
        f"certfile {keys}/server.pem\nkeyfile {keys}/server_key.pem\ncafile {keys}/server.pem\n"
        f"persistence true\npersistence_location {tmp_path}/\nlog_dest none\n"
    )

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", free_port)):
            return True

    with ExitStack() as running:

        def start():
            process = running.enter_context(subprocess.Popen([program, "-c", tmp_path / "mosquitto.conf"]))
            running.callback(process.terminate)
            until(is_listening)
            return running.close

        yield start


def mqtt_settings(port, trusted):
    return f"""
        [mqtt]
        url = "mqtts://localhost:{port}"
        user = "smorn"
        password_env = "PLANT_PASSWORD"
        server_certificate = '{trusted}'
        topics = ["plant/#"]
        tags = {{"plant/FT-1" = "flow"}}
    """


def test_mqtt_loses_nothing_while_either_side_is_down(
    broker, watch, keys, free_port, live_model, troubled, as_items, until
):
    def send(items):
        messages = []
        for item in items:
            flow = {"timestamp": item["time"], "value": item["values"].pop("flow")}
            messages += [("plant/FT-1", json.dumps(flow), 1), ("plant/unit", json.dumps(item), 1)]
        login, tls = {"username": "smorn", "password": PASSWORD}, {"ca_certs": str(keys / "server.pem")}
        publish.multiple([*messages, ("plant/unit", b"\xff", 1)], "localhost", free_port, auth=login, tls=tls)

    items, client = as_items(troubled[:180]), watch(settings := mqtt_settings(free_port, keys / "server.pem"))
    until(lambda: "cannot connect" in client.status()["verdict"])
    stop_broker = broker()
    until(client.is_connected)
    send(items[:60])
    until(lambda: client.status()["rows"] == 60)
    stop_broker()
    until(lambda: client.status()["sources"][0]["stale"])
    broker()
    until(client.is_connected)
    send(items[60:120])
    until(lambda: client.status()["rows"] == 120)
    client.stop()
    send(items[120:])
    client = watch(settings)
    until(lambda: client.status()["rows"] == 180 and client.status()["malformed"] >= 3)  # a broker may send one twice
    assert client.status()["samples"] == 360
    assert client.findings() == {event.id: event for event in live_model.check(troubled[:180]).events} != {}


@pytest.mark.filterwarnings("ignore:unclosed <ssl:ResourceWarning")  # paho leaves it to the collector
@pytest.mark.parametrize(
    ("password", "trusted", "words"),
    [("wrong", "server.pem", "Not authorized"), (PASSWORD, "other.pem", "verify failed")],
)
def test_mqtt_says_why_it_is_not_connected(broker, watch, keys, free_port, until, password, trusted, words):
    broker()
    client = watch(mqtt_settings(free_port, keys / trusted), password)
    until(lambda: words in client.status()["verdict"])
    assert client.get("/health").status_code == 503


@pytest.mark.parametrize(
    ("payload", "retained", "expected"),
    [
        ("1.5", False, [{"time": 7, "values": {"topic": 1.5}}]),
        ("1.5", True, []),
        ('{"ts": 5, "a": 1, "b": null}', True, [{"time": 5, "values": {"a": 1, "b": None}}]),
        ('[{"time": 5, "value": 2, "unit": "K", "quality": "Bad"}]', False, [{"time": 5, "values": {"topic": None}}]),
    ],
)
def test_mqtt_payloads(payload, retained, expected):
    message = MQTTMessage(topic=b"topic")
    message.payload, message.retain = payload.encode(), retained
    assert mqtt.items(message, 7) == expected


@pytest.fixture
def opcua_server(keys, free_port, troubled):
    """Starts a server that wants encryption and a login; gives functions that set a row and that stop it."""

    class Users:
        def get_user(self, _, username=None, password=None, certificate=None):
            is_known = (username, password) == ("smorn", PASSWORD)
            is_known |= username is None and certificate == (keys / "client.der").read_bytes()
            return User(UserRole.User) if is_known else None

    with ExitStack() as running:

        def start(first_row):
            server = Server()
            running.callback(server.stop)
            server.set_endpoint(f"opc.tcp://127.0.0.1:{free_port}")
            server.aio_obj.iserver.set_user_manager(Users())
            server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
            server.set_identity_tokens([ua.UserNameIdentityToken, ua.X509IdentityToken])
            server.tloop.post(server.aio_obj.load_certificate(keys / "server.der"))
            server.tloop.post(server.aio_obj.load_private_key(keys / "server_key.pem"))
            space = server.register_namespace("urn:plant")
            nodes = {
                name: server.nodes.objects.add_variable(ua.NodeId(name, space), name, 0.0).nodeid for name in troubled
            }

            async def set_row(row):
                for name, value in troubled.iloc[row].items():
                    status = ua.StatusCode(
                        ua.StatusCodes.Good if value == value else ua.StatusCodes.UncertainLastUsableValue
                    )
                    stamp = troubled.index[row].to_pydatetime().replace(tzinfo=UTC)
                    reading = ua.DataValue(ua.Variant(value if value == value else 1.0), status, SourceTimestamp=stamp)
                    await server.aio_obj.write_attribute_value(nodes[name], reading)

            server.tloop.post(set_row(first_row))
            server.start()
            return lambda row: server.tloop.post(set_row(row)), running.close

        yield start


def opcua_settings(port, keys, names, trusted="server.der"):
    tags = "\n".join(f'"nsu=urn:plant;s={name}" = "{name}"' for name in names)
    return f"""
        [opcua]
        url = "opc.tcp://127.0.0.1:{port}"
        user = "smorn"
        password_env = "PLANT_PASSWORD"
        certificate = '{keys / "client.der"}'
        private_key = '{keys / "client_key.pem"}'
        server_certificate = '{keys / trusted}'
        [opcua.tags]
        {tags}
    """


def test_opcua_honours_times_and_statuses_and_resubscribes(
    opcua_server, watch, keys, free_port, live_model, troubled, until
):
    """A frozen or uncertain tag sends nothing after its first such value."""
    set_row, stop_server = opcua_server(0)
    client = watch(opcua_settings(free_port, keys, troubled))
    for first, last in (0, 200), (200, 340):
        until(lambda first=first: client.status()["rows" if first else "samples"] == first + 1)
        for row in range(first + 1, last):
            set_row(row)
            if row % 50 == 0:  # the server's queue is short
                until(lambda row=row: client.status()["rows"] >= row - 1)
        until(lambda last=last: client.status()["rows"] == last)
        if not first:
            stop_server()
            until(lambda: client.status()["sources"][0]["stale"] and not client.is_connected())
            set_row, _ = opcua_server(200)
    assert client.findings() == {event.id: event for event in live_model.check(troubled[:340]).events}
    assert [event.kind for event in client.findings().values()] == ["frozen", "spike", "missing"]


def test_opcua_says_why_it_is_not_connected(opcua_server, watch, keys, free_port, until):
    opcua_server(0)
    for password, trusted, words in [
        ("wrong", "server.der", "BadUserAccessDenied"),
        (PASSWORD, "other.der", "cannot connect"),
        (PASSWORD, "server.der", "the server refused nsu=urn:plant;s=gone"),
    ]:
        client = watch(
            opcua_settings(free_port, keys, ["power"], trusted) + '"nsu=urn:plant;s=gone" = "flow"', password
        )
        until(lambda client=client, words=words: words in client.status()["verdict"])
        assert client.get("/health").status_code == 503
        client.stop()


@pytest.mark.parametrize(("choice", "connects"), [("true", True), ("false", False)])
def test_opcua_logs_in_with_a_certificate(opcua_server, watch, keys, free_port, until, choice, connects):
    opcua_server(0)
    settings = opcua_settings(free_port, keys, ["power"]).replace('password_env = "PLANT_PASSWORD"', "")
    client = watch(settings.replace('user = "smorn"', f"user_certificate = {choice}"))
    until(lambda: client.station.troubles)
    assert client.is_connected() == connects
