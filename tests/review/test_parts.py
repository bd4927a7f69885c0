"""Reviewing one part of a premium by peril."""

import shlex
import shutil

import numpy as np
import pytest

import tabserve
from benchmarks.simulated.books import REPORTED, simulated_book
from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve.tariffs.book import RateBook
from tests.helpers import run
from tests.review.sessions import cells, change, opened, saved

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, book = tmp_path_factory.mktemp("premium"), simulated_book(6000, seed=0)
    book.policies.write_csv(folder / "policies.csv")
    book.claims.write_csv(folder / "claims.csv")
    options = {"on": "policy_id", "target": "amount", "peril": "cover", "unmatched": "load", "ignore": ["region"]}
    options |= {"name": "motor", "recipe": "rating", "develop": {2024: 1 / REPORTED}, "quiet": True}
    tabserve.train(folder / "policies.csv", claims=folder / "claims.csv", models=folder / "models", **options)
    return folder


@pytest.fixture
def folder(trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    return tmp_path / "models"


def tables(book):
    return book.tariff.base, {page.name: page.table.cells for page in book.pages}


@pytest.mark.parametrize("part", ["motor-damage-frequency", "motor-damage-severity"])
def test_a_part_is_saved_as_previewed_and_its_premium_keeps_that(folder, part):
    session, store = opened(folder, part), Store(folder)
    largest = session.overview()["columns"][0].name
    live, fitted = ([cell[key] for cell in cells(session, largest).values()] for key in ("live", "fitted"))
    np.testing.assert_allclose(live, fitted, rtol=1e-3)
    assert sum(cell["rows"] for cell in cells(session, "region").values()) == session.overview()["rows"]

    change(session, "bands", input="age", edges=[30, 50])
    change(session, "fix", table="age", cell=0, value=1.5)
    change(session, "direction", field="age", direction="free")
    session.background.wait()
    preview = session.state.preview
    for command in saved(session)["command"].splitlines():
        run(*shlex.split(command)[1:])
    assert dict(store.load_predictor("motor").uses)[part] == 2
    run("train", "motor", "--models", folder)
    for version in (2, 3):
        model = store.load(part, version)
        assert tables(RateBook.of(model.manifest, model.bundle.tensors)) == tables(preview.book)
        assert model.manifest.evaluation.scores == preview.judgement.evaluation.scores


def test_what_holds_for_all_parts_is_changed_in_the_premium(folder):
    with pytest.raises(TabserveError, match=r"Review one of those: motor-damage-frequency, motor-damage-severity"):
        opened(folder, "motor")
    with pytest.raises(TabserveError, match="tabserve train motor-glass-severity --recipe rating"):
        opened(folder, "motor-glass-severity")
    session = opened(folder, "motor-damage-frequency")
    for field, role in (("age", "protected"), ("region", "input")):
        with pytest.raises(TabserveError, match="for all the parts"):
            change(session, "role", field=field, role=role)
    change(session, "role", field="age", role="ignored")
    assert "age" not in [page.name for page in session.state.preview.book.pages]
    for path in (folder.parent / "claims.csv", folder / "motor" / "model.toml"):
        text = path.read_text()
        path.write_text(text + "\n")
        with pytest.raises(TabserveError, match="changed on disk"):
            session.save(session.revision)
        path.write_text(text)
