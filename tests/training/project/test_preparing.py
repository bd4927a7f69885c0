import tabserve
from tabserve.store.folder import Store
from tabserve_training.project.opening import open_named
from tabserve_training.project.preparing import prepared
from tests.training.monitor.years import policies


def test_going_back_to_the_specs_shorter_table_is_pointed_out(tmp_path):
    def warnings(data=None):
        store = Store(tmp_path)
        return prepared(store, open_named(store, "m", data), "rating")[0].warnings

    first, longer = tmp_path / "first.csv", tmp_path / "longer.csv"
    policies(3000, 0).write_csv(first)
    policies(4000, 0).write_csv(longer)
    options = {"name": "m", "id": "policy", "recipe": "rating", "models": tmp_path, "quiet": True}
    tabserve.train(first, "claims", **options)
    assert warnings() == []
    tabserve.train(longer, "claims", promote=True, **options)
    (warning,) = warnings()
    assert "4,000 rows, and the spec's has 3,000" in warning and warnings(longer) == []
