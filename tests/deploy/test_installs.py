import subprocess
import sys

import pytest

from tests.helpers import EXAMPLES, ROOT, serving

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_plain_install_serves_the_examples_from_an_empty_folder(tmp_path, source):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    pip, tabserve = (tmp_path / "env" / "bin" / name for name in ("pip", "tabserve"))
    requirement = f"git+file://{ROOT}"
    if source == "wheel":
        subprocess.run([pip, "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT], check=True)
        requirement = next(tmp_path.glob("*.whl"))
    subprocess.run([pip, "install", "-q", "-c", ROOT / "constraints.txt", requirement], check=True)
    installed = subprocess.check_output([pip, "freeze"], text=True)
    assert "tensorflow" not in installed and "scikit-learn" not in installed

    (empty := tmp_path / "empty").mkdir()
    with serving(command=tabserve, cwd=empty) as server:
        for name in [*EXAMPLES, "loan-offer"]:
            assert server.predict(name, server.get(f"/models/{name}").json()["example"])["model"] == name
        assert all(server.get(path).status_code == 200 for path in ("/", "/docs", "/assets/console/main.js"))
        assert server.post("/predict/auto-insurance/batch", content="claims\n13\n").headers["X-Rows-Failed"] == "0"
    refusal = subprocess.run([tabserve, "train", "auto-mpg"], cwd=empty, capture_output=True, text=True)
    assert (refusal.returncode, "tabserve[train]" in refusal.stderr, list(empty.iterdir())) == (1, True, [])
    inspected = subprocess.check_output([tabserve, "inspect", ROOT / "models" / "auto-mpg" / "data.csv"], text=True)
    assert "397 rows" in inspected
