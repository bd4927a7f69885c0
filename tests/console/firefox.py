"""A stock Firefox, driven through WebDriver BiDi. Playwright needs a build of its own."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.helpers import eventually, program


class Tab:
    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        reply = json.loads(self._socket.recv(timeout=60))
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def _evaluate(self, expression):
        outcome = self.send(
            "script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=True
        )
        assert outcome["type"] == "success", outcome
        return outcome["result"]

    def value(self, expression):
        return self._evaluate(expression).get("value")

    def wait_for(self, selector, text=""):
        expression = f"document.querySelector({json.dumps(selector)})?.textContent.includes({json.dumps(text)})"
        eventually(lambda: self.value(expression))

    def type(self, selector, text):
        """Replaces what a box holds, or picks the option that starts so."""
        self.value(f"{{ const box = document.querySelector({json.dumps(selector)}); box.focus(); box.select?.(); }}")
        presses = [{"type": move, "value": key} for key in text for move in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": presses}
        self.send("input.performActions", context=self.context, actions=[keyboard])

    def choose_file(self, selector, path):
        element = {"sharedId": self._evaluate(f"document.querySelector({json.dumps(selector)})")["sharedId"]}
        self.send("input.setFiles", context=self.context, element=element, files=[str(path)])


@contextmanager
def firefox(profile):
    """It may look up no host, and it keeps its downloads in `profile`."""
    preferences = {"network.dns.disabled": True, "browser.download.folderList": 2, "browser.download.dir": str(profile)}
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [program("firefox-esr"), "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            announcement = profile / "WebDriverBiDiServer.json"
            port = json.loads(eventually(lambda: announcement.exists() and announcement.read_text(), 60))["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
