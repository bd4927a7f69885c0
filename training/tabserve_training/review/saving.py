"""Writing a reviewed spec, and storing its version through ordinary training."""

from __future__ import annotations

import difflib
import shlex

from tabserve.common.errors import TabserveError
from tabserve.store.folder import DEFAULT_FOLDER
from tabserve_training import training
from tabserve_training.project.opening import open_named
from tabserve_training.project.preparing import prepared
from tabserve_training.project.writing import save_spec
from tabserve_training.review.subject import SEED, Subject
from tabserve_training.spec.reading import read_spec_text


def difference(subject: Subject, text: str) -> list[str]:
    """The lines that go and come, each run under the heading of its section."""
    old, new = subject.on_disk.splitlines(), text.splitlines()
    lines: list[str] = []
    last_heading = None
    for kind, old_start, old_end, start, end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            continue
        added = list(filter(None, new[start:end]))
        heading = next((line for line in reversed(new[:start]) if line.startswith("[")), None)
        if heading and heading != last_heading and not (added and added[0].startswith("[")):
            lines.append(f" {heading}")
        last_heading = heading
        lines += [*(f"-{line}" for line in old[old_start:old_end] if line), *(f"+{line}" for line in added)]
    return lines


def write_spec(subject: Subject, text: str) -> None:
    """Only over the spec that was reviewed, and for the table that was."""
    if not subject.path.exists() or read_spec_text(subject.path) != subject.on_disk:
        raise TabserveError(
            f"{subject.path} has changed on disk since this review read it, so nothing was saved. "
            "Copy the changes shown here into it, or start the review again."
        )
    if changed := subject.origin.changed_file():
        raise TabserveError(f"{changed} has changed on disk since this review read it, so nothing was saved.")
    subject.store.check_writable(subject.name)
    save_spec(subject.path, text)
    subject.on_disk = text


def train_saved(subject: Subject, progress: training.Announce) -> training.NewVersion:
    """What `tabserve train NAME` does, but the version never goes live."""
    project, recipe = prepared(subject.store, open_named(subject.store, subject.name, subject.data), None)
    return training.train(subject.store, project, recipe, SEED, progress)


def promotion(subject: Subject, version: int) -> str:
    """What makes a version live. Callers get a part's through a new version of its premium."""
    root, part = subject.store.root, subject.origin.first.spec.part
    folder = [] if root == DEFAULT_FOLDER else ["--models", str(root)]
    commands = [["promote", subject.name, str(version)], *([["publish", part.of, "--promote"]] if part else [])]
    return "\n".join(shlex.join(["tabserve", *command, *folder]) for command in commands)
