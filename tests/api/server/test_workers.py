import os
import resource
import signal
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.api.wire import CLAIMS, ROW, half_sent, statuses
from tests.helpers import TABSERVE, eventually, run, serving


def is_refused(server):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", server.port)) != 0


def wait_for_workers(server, count):
    eventually(lambda: sum(line["event"] == "worker started" for line in server.log()) == count, 60)


def worker_ids(server):
    pid = server.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children")
    if not children.exists():
        pytest.skip("children are read from /proc")
    ids = map(int, children.read_text().split())
    return [child for child in ids if b"spawn_main" in Path(f"/proc/{child}/cmdline").read_bytes()]


@pytest.mark.slow
@pytest.mark.parametrize("workers", [pytest.param(1, marks=pytest.mark.slow), 2])
def test_sigterm_finishes_what_is_in_flight_but_does_not_wait_for_a_stalled_upload(workers):
    with serving("--examples", "--workers", workers, "--client-seconds", 600, "--stop-seconds", 600) as server:
        wait_for_workers(server, workers)
        with half_sent(server, ROW) as finishing, half_sent(server, ROW) as stalled:
            server.process.terminate()
            eventually(lambda: is_refused(server))
            finishing.sendall(b"}")
            assert (statuses(finishing), statuses(stalled)) == ([200], [408])
        assert server.process.wait(30) == 0


def test_at_the_deadline_the_server_stops_whatever_is_in_flight():
    with serving("--examples", "--stop-seconds", 0.1) as server, half_sent(server, ROW) as connection:
        server.process.terminate()
        assert server.process.wait(30) == 0
        assert 200 not in statuses(connection)


@pytest.mark.slow
def test_a_killed_worker_is_replaced_and_none_outlives_a_killed_parent(tmp_path):
    with serving("--examples", "--workers", 2, env={"TMPDIR": str(tmp_path)}) as server:
        wait_for_workers(server, 2)
        os.kill(worker_ids(server)[0], signal.SIGKILL)
        wait_for_workers(server, 3)
        server.process.kill()
        server.process.communicate(timeout=30)  # its output ends once no worker holds it
        assert is_refused(server)
        assert list(tmp_path.iterdir()) == []


def test_workers_serve_on_when_no_temporary_file_can_grow():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    with serving("--examples", "--workers", 2, "--no-access-log", preexec_fn=limit_files) as server:
        table = "claims,note\n" + f"13,{'x' * 1000}\n" * 2000
        assert server.post(CLAIMS + "/batch", files={"file": ("t.csv", table)}).headers["X-Rows"] == "2000"
        assert server.get("/models/auto-insurance/drift").json()["rows"] == 2000
        assert server.get("/metrics").status_code == 200
        eventually(lambda: any(line["event"] == "metrics not shared between workers" for line in server.log()))


def test_workers_with_no_temporary_folder_at_all_fail_with_a_cause():
    def forbid_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    refusal = run("serve", "--examples", "--port", 0, "--workers", 2, status=1, preexec_fn=forbid_files, timeout=60)
    assert "TMPDIR" in refusal.stderr


def test_a_standard_error_that_nobody_reads_neither_hangs_the_server_nor_its_stop():
    command = [TABSERVE, "serve", "--examples", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            banner = [process.stdout.readline() for _ in range(3)]
            with httpx.Client(base_url=banner[-1].split()[1], timeout=30, trust_env=False) as client:
                for _ in range(500):  # twice what a pipe holds
                    assert client.post(CLAIMS, content=ROW, headers={"X-Request-ID": "x" * 128}).status_code == 200
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_a_port_in_use_gets_a_clear_error(examples):
    assert "in use" in run("serve", "--examples", "--port", examples.port, status=1).stderr
