"""A real server, in its own process, on a free loopback port."""

import os
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
from sounds import command


@dataclass
class Server:
    url: str
    process: subprocess.Popen
    client: httpx.Client

    def post(self, route, path, **options):
        with path.open("rb") as file:
            return self.client.post(route, files={"file": file}, **options)

    def socket_url(self, query=""):
        return f"{self.url.replace('http', 'ws')}/v1/stream{query}"

    def metric(self, name):
        lines = self.client.get("/metrics").text.splitlines()
        return next((float(line.split()[-1]) for line in lines if line.startswith(name)), 0)

    def wait_for(self, kind, count):
        until(lambda: self.metric(f'meltrans_active{{kind="{kind}"}}') == count)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


@contextmanager
def serving(*arguments, env=None):
    arguments, env = command("serve", "--port", 0, *arguments), os.environ | (env or {})
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            url = process.stderr.readline().split()[-1]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                client.get("/healthz").raise_for_status()
                yield Server(url, process, client)
        finally:
            process.terminate()
        assert "Traceback" not in (log := process.stderr.read()), log
