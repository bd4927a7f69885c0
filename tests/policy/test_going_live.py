import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.helpers import eventually, run, serving
from tests.policy.frozen import LENDING, applicants, published, write_policy

pytestmark = pytest.mark.slow


def test_republishing_a_canary_and_a_rollback_under_load_lose_nothing_and_replay(store, tmp_path):
    published(store, LENDING)
    rows, answers, stop = applicants().head(100).to_dicts(), [], threading.Event()
    log, folder = tmp_path / "log", ["--models", store.root]

    def send(url):
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            while not stop.wait(0.005):
                query = {"explain": len(answers) % 20 == 0}
                response = client.post("/predict/lending", json=rows[len(answers) % len(rows)], params=query)
                assert response.status_code == 200, response.text
                answers.append(response.json())

    def until_answered_by(*versions):
        start = len(answers)
        eventually(lambda: len(answers) > start + 50 and {each["version"] for each in answers[-50:]} == {*versions}, 60)

    with serving(*folder, "--decision-log", log, "--no-access-log") as server, ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(send, server.url) for _ in range(4)]
        try:
            until_answered_by(1)
            write_policy(store, LENDING.replace("size > 30", "size > 15").replace("defaulted:1", "defaulted:2"))
            run("publish", "lending", *folder)
            run("promote", "lending", 2, "--share", 50, *folder)
            until_answered_by(1, 2)
            store.promote("lending", 2)
            until_answered_by(2)
            run("rollback", "lending", *folder)
            until_answered_by(1)
        finally:
            stop.set()
            for sender in senders:
                sender.result()

    assert f"Replayed {len(answers):,} decisions, with no difference" in run("replay", log, *folder).stdout
    assert [event.action for event in store.history("lending")] == ["promote", "canary", "promote", "rollback"]
    run("replay", log, "--version", 2, "-o", tmp_path / "changes.jsonl", *folder)
    changes = [json.loads(line) for line in (tmp_path / "changes.jsonl").read_text().splitlines()]
    flips = [change for change in changes if "decision" in change["changes"]]
    assert flips and {change["version"] for change in flips} == {1}
