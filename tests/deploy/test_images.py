"""The Dockerfile's steps, replayed without an engine: as an unprivileged user, on only the files that it copies."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.helpers import ROOT, copy_examples, serving, shop_rows, to_csv

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.geteuid() != 0, reason="switching users needs root")]

SYSTEM_PYTHON = Path("/usr/bin/python3")
BUILDER, HOST_USER = 65534, 1234


def as_user(user):
    return {"user": user, "group": user, "extra_groups": []}


class Image:
    """Stages share one folder that stands in for the root, so `COPY --from` has nothing to do."""

    def __init__(self, root, stages):
        self.root, self.workdir, self.settings = root, root, {}
        for name in ("bin", "tmp"):
            (root / name).mkdir(mode=0o777)
        (root / "tmp").chmod(0o1777)
        (root / "bin" / "python").symlink_to(SYSTEM_PYTHON)
        self.env = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
        self.env |= {"PATH": f"{root}/bin:/usr/bin:/bin", "HOME": str(root)}
        text = re.sub(r"(?<=[\s\"=])/(src|opt|models|tmp)\b", rf"{root}/\1", (ROOT / "Dockerfile").read_text())
        stage = None
        for word, rest in re.findall(r"^([A-Z]+) (.*)", text.replace("\\\n", " "), re.MULTILINE):
            stage = rest.split()[-1] if word == "FROM" else stage
            if stage in stages:
                self.apply(word, rest)

    def apply(self, word, rest):
        self.settings[word] = rest
        if word == "WORKDIR":
            self.workdir = self.root if rest == "/" else Path(rest)
            self.workdir.mkdir(exist_ok=True)
        elif word == "ENV":
            self.env |= dict(pair.replace("$PATH", self.env["PATH"]).split("=") for pair in shlex.split(rest))
        elif word == "COPY" and "--from" not in rest:
            *sources, target = (part for part in rest.split() if not part.startswith("--"))
            for source in sources:
                copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
                copy(ROOT / source, self.workdir / target)
                if source == "models":  # as a user who has no use for this example would
                    shutil.rmtree(self.workdir / target / "california-housing")
        elif word == "RUN":
            subprocess.run(["chown", "-R", f"{BUILDER}:{BUILDER}", self.root], check=True)
            subprocess.run(rest, shell=True, check=True, cwd=self.workdir, env=self.env, **as_user(BUILDER))

    def command(self, word):
        return json.loads(self.settings[word][self.settings[word].index("[") :])


@pytest.fixture
def root():
    if not SYSTEM_PYTHON.exists():
        pytest.skip("needs a system Python that every user can run")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def test_the_serving_image_starts_and_passes_its_health_check(root):
    image = Image(root, ["build", "serve"])
    shutil.rmtree(root / "src")
    user = int(image.settings["USER"].partition(":")[0])
    assert (user != 0, image.command("CMD")) == (True, ["serve"])
    env = image.env | {"TABSERVE_HOST": "127.0.0.1"}
    with serving(command=image.command("ENTRYPOINT")[0], env=env, cwd="/", **as_user(user)) as server:
        assert 50 < server.predict("auto-insurance", {"claims": 13})["prediction"] < 75
        env["TABSERVE_PORT"] = str(server.port)
        assert subprocess.run(image.command("HEALTHCHECK"), env=env, cwd="/", **as_user(user)).returncode == 0
    assert subprocess.run(image.command("HEALTHCHECK"), env=env, capture_output=True).returncode == 1


def test_the_training_image_leaves_files_for_the_host_user_that_the_server_can_read(root):
    image = Image(root, ["build", "build-train", "train"])
    shutil.rmtree(root / "src")
    tabserve = root / "opt" / "venv" / "bin" / "tabserve"
    (root / "data").mkdir()
    (root / "data" / "shop.csv").write_text(to_csv(shop_rows()), "utf-8")
    copy_examples(root / "models", "auto-insurance")
    subprocess.run(["chown", "-R", f"{HOST_USER}:{HOST_USER}", root / "models"], check=True)
    for arguments in (["data/shop.csv", "--target", "Price"], ["auto-mpg"]):
        subprocess.run([*image.command("ENTRYPOINT"), *arguments], check=True, cwd=root, env=image.env, umask=0o077)
    assert {path.stat().st_uid for path in (root / "models").rglob("*")} == {HOST_USER}
    with serving(command=tabserve, env=image.env, cwd="/", **as_user(10001)) as server:
        assert [model["status"] for model in server.get("/models").json()["models"]] == ["ready"] * 3
