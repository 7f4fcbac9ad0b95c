import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import numpy as np
import psutil
import pytest
from serving import serving, until
from sounds import conversation, example, silence, write
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from meltrans import MeltransError
from meltrans.server import Settings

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
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(server, headers):
    assert server.client.get("/v1/model", headers=headers).status_code == 403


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
        assert server.client.get("/healthz", headers={"Host": "voices.example"}).status_code == 200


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
            assert socket_status(server) == 503
            live.send(bytes(2 * 16_000 * 8))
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


def test_sigterm_lets_a_running_request_finish(long_call):
    with serving() as server, ThreadPoolExecutor() as pool:
        response = pool.submit(server.post, "/v1/predict", long_call)
        server.wait_for("requests", 1)
        server.process.send_signal(signal.SIGTERM)
        assert response.result().json()["duration"] == LONG_SECONDS
        server.process.wait(30)
