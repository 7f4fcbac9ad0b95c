import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from meltrans.nn.front_ends import WHISPER_SIZES
from meltrans.training.whisper.pretrained import REVISIONS

REVISION = "ab" * 20
CONTENT = bytes(range(256)) * 100_000
SCRIPT = f"""
import sys
from meltrans import MeltransError
from meltrans.hub import download
try:
    print(download("maker/model", "onnx/weights.bin", "{REVISION}"))
except MeltransError as error:
    sys.exit(str(error))
"""


class Hub(BaseHTTPRequestHandler):
    """Breaks off half way, and then refuses, until it is mended."""

    def do_HEAD(self):
        self.answer(200, len(CONTENT))

    def do_GET(self):
        if "/resolve/" not in self.path:
            self.answer(404, 0)
            return
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.asked.append((self.path, start))
        if start and not self.server.mended:
            self.answer(403, 0)
            return
        self.answer(206 if start else 200, len(CONTENT) - start)
        self.wfile.write(CONTENT[start : None if self.server.mended else len(CONTENT) // 2])

    def answer(self, status, size):
        self.send_response(status)
        for name, value in {"Content-Length": size, "ETag": "1", "X-Repo-Commit": REVISION}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


def test_an_interrupted_download_gives_one_line_and_resumes(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.asked, hub.mended = [], False
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "HF_HUB_ETAG_TIMEOUT": str(10**12),  # for ever, which is more than a socket can wait
        }

        def attempt():
            hub.asked.clear()
            command = [sys.executable, "-c", SCRIPT]
            return subprocess.run(command, env=env, capture_output=True, text=True)

        (line,) = attempt().stderr.splitlines()
        assert line.startswith("maker/model: the download") and "resume" in line
        hub.mended = True
        path = Path(attempt().stdout.strip())
        ((url, start),) = hub.asked
        assert url == f"/maker/model/resolve/{REVISION}/onnx/weights.bin" and start > 0
        assert path.read_bytes() == CONTENT
        assert attempt().stdout.strip() == str(path) and not hub.asked
        hub.shutdown()


def test_every_whisper_is_pinned_to_a_commit():
    assert {name for name, commit in REVISIONS.items() if len(commit) == 40} == set(WHISPER_SIZES)
