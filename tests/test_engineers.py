"""The page's own commands, from a models folder to a release and its rollback."""

import json
import shlex
import subprocess

import pytest

import tabserve
from tests.helpers import eventually, program, serving
from tests.manual import blocks, run_shown
from tests.test_lenders import book

PAGE = "engineers.md"
START = "Start the service"


@pytest.mark.slow
def test_from_a_folder_to_a_release_and_back(tmp_path):
    options = {"name": "credit", "recipe": "rating", "models": tmp_path / "models", "quiet": True}
    for _ in range(2):
        tabserve.train(book(2000), "defaulted", **options)

    start, requests = blocks(PAGE, START, "sh")
    keys, _, _, *arguments = shlex.split(start)
    ready, quote = requests.split("curl ")[1:]

    def curl(command):
        words = shlex.split(command.replace("localhost:8000", server.url))
        return json.loads(subprocess.check_output([program("curl"), "-sS", "--noproxy", "*", *words]))

    def follow(commands, version):
        for command in commands.splitlines():
            run_shown(command, tmp_path)
        eventually(lambda: curl(quote)["version"] == version)

    with serving(*arguments, env=dict([keys.split("=")]), cwd=tmp_path) as server:
        eventually(lambda: curl(ready)["ready"])
        answer, shown = curl(quote), json.loads(blocks(PAGE, START, "json")[0])
        assert shown.keys() <= answer.keys()
        assert (answer["version"], answer["prediction"]) == (shown["version"], shown["prediction"])
        assert server.get("/models").status_code == 401

        release, back = blocks(PAGE, "Release a new version", "sh")
        follow(release, version=2)
        follow(back, version=1)
    assert list((tmp_path / "decisions").glob("*.jsonl"))
