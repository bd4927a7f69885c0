"""A real nginx, running the configuration that the project ships."""

import socket
import subprocess
from contextlib import contextmanager

from tests.helpers import ROOT, eventually, program


@contextmanager
def nginx(folder, ports, location="/"):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    site = (ROOT / "deploy" / "nginx.conf").read_text().replace("location / ", f"location {location} ")
    for stated, actual in ((8001, ports[0]), (8002, ports[-1]), (8080, port)):
        site = site.replace(f"127.0.0.1:{stated}", f"127.0.0.1:{actual}")
    spools = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    head = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
    (folder / "nginx.conf").write_text(f"{head} http {{ access_log off; {spools}\n{site} }}")

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program("nginx"), "-e", folder / "error.log", "-c", folder / "nginx.conf"]) as process:
        try:
            eventually(listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
