import pytest

import tabserve
from tabserve.api import create_app
from tests.helpers import run


def test_from_the_wrong_directory_no_example_quietly_stands_in_for_a_users_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for start in (lambda: tabserve.load("auto-mpg"), create_app):
        with pytest.raises(tabserve.NotFound, match="no folder 'models'"):
            start()
    assert tabserve.load("auto-mpg", models=tabserve.examples_folder()).name == "auto-mpg"
    assert "the example models" in run("history", "auto-mpg").stderr
