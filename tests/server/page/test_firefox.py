"""The main path in a stock Firefox. Playwright cannot drive that, so this speaks WebDriver BiDi."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from browsing import TAKE_HEARD, TAP, assert_is_stretch
from isolation import OFFLINE
from serving import until
from websockets.sync.client import connect

from meltrans import Recording
from meltrans.formats.records import mark

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PULSE = shutil.which("pulseaudio")

pytestmark = [
    *OFFLINE,  # Firefox calls its makers as it starts
    pytest.mark.skipif(not (FIREFOX and PULSE), reason="no firefox or no pulseaudio on PATH"),
]


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self.send("session.new", capabilities={})
        self._context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self._socket.recv(120))
        assert answer["type"] == "success", answer
        return answer["result"]

    def do(self, method, **params):
        return self.send(method, context=self._context, **params)

    def evaluate(self, expression):
        target = {"context": self._context}
        answer = self.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert answer["type"] == "success", answer
        return answer["result"]

    def texts(self, selector):
        nodes = f"[...document.querySelectorAll('{selector}')].filter((n) => n.checkVisibility())"
        texts = self.evaluate(f"{nodes}.map((n) => n.textContent)")["value"]
        return [text["value"] for text in texts]

    def last(self, selector):
        node = self.evaluate(f"[...document.querySelectorAll('{selector}')].at(-1)")
        return {"sharedId": node["sharedId"]}

    def click(self, selector):
        origin = {"type": "element", "element": self.last(selector)}
        actions = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}]
        actions += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.do(
            "input.performActions", actions=[{"type": "pointer", "id": "a", "actions": actions}]
        )


@pytest.fixture
def loudspeaker(tmp_path_factory):
    """The environment for a sound server that plays to nowhere. Without one, nothing plays."""
    home = tmp_path_factory.mktemp("pulse")
    socket = home / "socket"
    env = {"HOME": str(home), "XDG_RUNTIME_DIR": str(home), "PULSE_SERVER": f"unix:{socket}"}
    modules = ["null-sink", f"native-protocol-unix socket={socket} auth-anonymous=1"]
    command = [PULSE, "-n", "--exit-idle-time=-1", *(f"--load=module-{m}" for m in modules)]
    with subprocess.Popen(command, env=os.environ | env) as pulse:
        try:
            until(socket.exists, 20)
            yield os.environ | env
        finally:
            pulse.terminate()


@pytest.fixture
def tab(tmp_path, loudspeaker):
    command = [FIREFOX, "--headless", "--profile", tmp_path, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=loudspeaker) as firefox:
        try:
            address = next(line for line in firefox.stderr if "BiDi listening" in line).split()[-1]
            with connect(
                f"{address}/session", proxy=None, max_size=None, open_timeout=60
            ) as socket:
                yield Tab(socket)
        finally:
            firefox.terminate()


def test_a_call_is_analysed_played_and_corrected(tab, url, recognizer, two_sided):
    by_lane = sorted(recognizer.timeline(two_sided, channels="split"), key=lambda s: s.channel)
    tab.send("script.addPreloadScript", functionDeclaration=f"() => {{ {TAP} }}")
    tab.do("browsingContext.setViewport", viewport={"width": 1280, "height": 1400})
    tab.do("browsingContext.navigate", url=url, wait="complete")
    tab.click("#split")
    tab.do("input.setFiles", element=tab.last("#file"), files=[str(two_sided)])
    until(lambda: tab.texts("#downloads button"))
    assert tab.texts(".segment") == list(map(mark, by_lane))

    tab.click(".segment")
    for button in ("Pause", "Play on"):
        until(lambda button=button: tab.texts("#play") == [button])
    heard = np.trim_zeros(np.array(json.loads(tab.evaluate(f"({TAKE_HEARD})()")["value"])))
    sides = np.concatenate(list(Recording(two_sided).blocks(mix=False)))
    assert_is_stretch(heard, sides[:, 1], by_lane[-1].start, by_lane[-1].end)
    until(lambda: tab.texts(".cue"))

    tab.evaluate("correction.value = 'happy'; correction.dispatchEvent(new Event('change'))")
    until(lambda: tab.texts("#corrected b") == ["happy"])
    tab.do("browsingContext.reload", wait="complete")
    until(lambda: tab.texts("#corrected b") == ["happy"])
