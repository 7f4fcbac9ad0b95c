import itertools
import select
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import httpx
import numpy as np
import psutil
import pytest
from onnxruntime import InferenceSession
from serving import hosting, mounted, serving, until
from sounds import conversation, example, silence, write
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from meltrans import MeltransError
from meltrans.server import Settings, create_app

KEY = "correct horse battery staple"
LONG_SECONDS = 600


@pytest.fixture(scope="module")
def long_call(tmp_path_factory):
    samples = np.resize(conversation(pause=0)[0], LONG_SECONDS * 16_000)
    return write(tmp_path_factory.mktemp("long") / "long.wav", samples)


@contextmanager
def raw_upload(server, path, share=1.0):
    """Send some or all of an upload, and hang up on leaving the block."""
    request = server.client.build_request("POST", "/v1/predict", files={"file": path.read_bytes()})
    body, headers = request.read(), "".join(f"{k}: {v}\r\n" for k, v in request.headers.items())
    with socket.create_connection((request.url.host, request.url.port)) as connection:
        connection.sendall(f"POST /v1/predict HTTP/1.1\r\n{headers}\r\n".encode())
        connection.sendall(body[: int(share * len(body))])
        yield connection


def socket_status(server, **options):
    try:
        with connect(server.socket_url(), proxy=None, **options):
            return 101
    except InvalidStatus as error:
        return error.response.status_code


def test_it_listens_on_loopback_and_any_other_address_needs_a_key(server):
    listening = psutil.Process(server.process.pid).net_connections()
    assert {c.laddr.ip for c in listening if c.status == "LISTEN"} == {"127.0.0.1"}
    for host in ("0.0.0.0", "::", ""):
        with pytest.raises(MeltransError, match="set an API key"):
            Settings(host=host)
    with pytest.raises(MeltransError, match="at least 16"):
        Settings(api_key="")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.example"},
        {"Host": "["},
        {"Host": ""},
        {"Host": "x@localhost"},
        {"Host": "localhost/x"},
        {"Host": "localhost#x"},
        {"Host": "localhost?x"},
        {"Host": "localhost:x"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(server, headers):
    assert server.client.get("/v1/model", headers=headers).status_code == 403
    for method in ("GET", "HEAD"):
        assert server.client.request(method, "/healthz", headers=headers).status_code == 200


@pytest.mark.parametrize("host", ["LOCALHOST", "localhost:80", "[::1]:8000", "127.0.0.1"])
def test_our_own_names_pass(server, host):
    assert server.client.get("/v1/model", headers={"Host": host}).status_code == 200


def test_the_socket_refuses_them_too(server):
    assert socket_status(server, origin="http://other.example") == 403
    assert socket_status(server, origin=server.url) == 101
    url = httpx.URL(server.url)
    with (
        socket.create_connection((url.host, url.port)) as own,
        pytest.raises(InvalidStatus, match="403"),
    ):
        connect("ws://other.example/v1/stream", sock=own)


def test_a_key_guards_everything_but_health_and_the_page():
    with serving("--allow-host", "voices.example", env={"MELTRANS_API_KEY": KEY}) as server:
        right, wrong = ({"Authorization": f"Bearer {key}"} for key in (KEY, KEY[:-1]))
        statuses = [
            server.post("/v1/predict", example(), headers=h).status_code for h in ({}, wrong, right)
        ]
        assert statuses == [401, 401, 200]
        assert [server.client.get(p).status_code for p in ("/metrics", "/healthz", "/")] == [
            401,
            200,
            200,
        ]
        assert [socket_status(server, additional_headers=h) for h in (wrong, right)] == [401, 101]
        assert server.client.get("/", headers={"Host": "voices.example"}).status_code == 200


@pytest.mark.parametrize("host", [mounted, partial(hosting, root_path="/ser")])
def test_the_key_the_limits_and_the_metrics_hold_under_a_prefix(host):
    with host(api_key=KEY) as server:
        client = server.client
        assert server.post("/v1/predict", example()).status_code == socket_status(server) == 401
        for route in ("/v1/model", "/metrics", "/anything/else"):
            assert client.get(route).status_code == 401
        for route in ("/", "/healthz", "/static/main.js", "/openapi.json"):
            assert client.get(route).status_code == 200
            assert client.post(route).status_code == 401
        for route in ("/static/%2e%2e/v1/model", "/static/%2e%2e/app.py"):
            assert client.get(route).status_code == 404
        client.headers["Authorization"] = f"Bearer {KEY}"
        assert client.post("/v1/export", content=bytes(9 * 2**20)).status_code == 413
        assert server.metric('meltrans_requests_total{route="/v1/predict",status="401"}') == 1


def test_a_route_that_is_added_later_needs_the_key_too():
    app = create_app(Settings(api_key=KEY))
    app.get("/added")(lambda: "private")
    with hosting(app) as server:
        assert server.client.get("/added").status_code == 401


def test_an_upload_that_trickles_is_ended():
    with hosting(idle_seconds=0.5) as server, raw_upload(server, example(), 0.01) as slow:

        def is_answered():
            return select.select([slow], [], [], 0.05)[0] or not slow.send(b"x")

        until(is_answered, 20)
        assert slow.recv(12) == b"HTTP/1.1 408"


def test_clients_that_trickle_give_way_when_every_place_is_taken():
    with (
        hosting(max_requests=1, max_streams=1, idle_seconds=600) as server,
        raw_upload(server, example(), 0.002) as slow,
        connect(server.socket_url(), proxy=None) as quiet,
    ):
        server.wait_for("requests", 1)
        until(lambda: server.post("/v1/predict", example()).status_code == 200, 20)
        assert slow.recv(12) == b"HTTP/1.1 408"
        until(lambda: socket_status(server) == 101, 20)
        assert "stopped coming" in quiet.recv()


CHUNKED = (
    b"POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n"
    b"Content-Type: multipart/form-data; boundary=end\r\n\r\n"
)


@pytest.mark.parametrize(
    ("start", "filler"),
    [
        (b"GET /healthz?", b"x"),
        (b"GET /healthz HTTP/1.1\r\nFiller: ", b"x"),
        (b"GET /healthz HTTP/1.1\r\n", b"Filler: x\r\n"),
        (CHUNKED + b"0\r\n", b"Filler: x\r\n"),
    ],
    ids=["address", "one header", "many headers", "trailers"],
)
def test_headers_without_end_are_cut_off(server, start, filler):
    url = server.client.base_url
    with socket.create_connection((url.host, url.port), timeout=20) as connection:
        connection.sendall((start + 2**16 * filler)[: 2**16 + 1])
        answer = connection.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 400") and answer.endswith(b"limit of 64 KB")


def test_the_limit_on_headers_is_for_each_request_of_a_connection(server):
    answers = [server.client.get("/healthz", headers={"filler": "x" * 30_000}) for _ in range(5)]
    assert [answer.status_code for answer in answers] == [200] * 5


def test_limits_and_that_nothing_is_kept(tmp_path, call):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    limits = ["--max-upload-mb=3", "--max-hours=0.002", "--max-requests=1", "--max-streams=1"]
    with serving(*limits, env={"TMPDIR": str(scratch)}) as server:
        big = write(tmp_path / "big.wav", silence(120))
        assert server.post("/v1/predict", big).json()["error"].endswith("limit of 3 MB")
        unsized = server.client.build_request(
            "POST", "/v1/predict", files={"file": big.read_bytes()}
        )
        kind = {"content-type": unsized.headers["content-type"]}
        assert (
            server.client.post(
                "/v1/predict", content=iter(unsized.stream), headers=kind
            ).status_code
            == 413
        )
        too_long = server.post("/v1/timeline", call)
        assert too_long.status_code == 413 and "0.002 hours" in too_long.json()["error"]

        server.wait_for("requests", 0)
        with raw_upload(server, write(tmp_path / "slow.wav", silence(90)), share=0.7):
            server.wait_for("requests", 1)
            busy = server.post("/v1/predict", example())
            assert (busy.status_code, busy.headers["retry-after"]) == (503, "1")
        server.wait_for("requests", 0)
        assert server.post("/v1/predict", example()).status_code == 200

        with connect(server.socket_url(), proxy=None) as live:
            live.send(bytes(2 * 16_000 * 4))
            assert socket_status(server) == 503
            live.send(bytes(2 * 16_000 * 4))
            assert "0.002 hours" in live.recv()
        process = psutil.Process(server.process.pid)
        assert not list(scratch.iterdir())
        until(lambda: process.num_fds() < 20)


def test_a_long_upload_does_not_starve_short_ones_and_stops_when_its_client_leaves(long_call):
    with serving("--threads=1") as server:
        with raw_upload(server, long_call):
            for _ in range(3):
                assert server.post("/v1/predict", example()).status_code == 200
            server.wait_for("requests", 1)
        server.wait_for("requests", 0)
        assert server.metric('meltrans_requests_total{route="/v1/predict",status="499"}') == 1
        assert server.metric("meltrans_audio_seconds_total") < LONG_SECONDS / 2


@pytest.mark.parametrize("route", ["predict", "timeline", "embed"])
def test_one_long_file_gets_every_thread(monkeypatch, tmp_path, route):
    """The first three windows go on only once all three are being read."""
    run, together, calls = InferenceSession.run, threading.Barrier(3), itertools.count()

    def in_company(session, *arguments):
        if session._model_path.endswith("model.onnx") and next(calls) < together.parties:
            together.wait(30)
        return run(session, *arguments)

    path = write(tmp_path / "a.wav", np.resize(conversation()[0], 40 * 16_000))
    with hosting(threads=together.parties) as server:
        monkeypatch.setattr(InferenceSession, "run", in_company)
        assert server.post(f"/v1/{route}", path).status_code == 200
    assert next(calls) >= together.parties


def test_sigterm_lets_a_running_request_finish(long_call):
    with serving() as server, ThreadPoolExecutor() as pool:
        response = pool.submit(server.post, "/v1/predict", long_call)
        server.wait_for("requests", 1)
        server.process.send_signal(signal.SIGTERM)
        assert response.result().json()["duration"] == LONG_SECONDS
        server.process.wait(30)
