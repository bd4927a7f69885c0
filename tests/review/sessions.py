"""A review without its page."""

from pydantic import TypeAdapter

from tabserve.store.folder import Store
from tabserve_training.review.changes import Change
from tabserve_training.review.session import Session
from tabserve_training.review.subject import Subject
from tests.helpers import eventually

CHANGE = TypeAdapter(Change)
OPEN = []


def opened(folder, name="tariff"):
    OPEN.append(Session(Subject(Store(folder), name)))
    return OPEN[-1]


def change(session, kind, **keys):
    session.change(session.revision, CHANGE.validate_python({"kind": kind, **keys}))


def cells(session, name):
    return {cell["label"]: cell for cell in session.view().of(name)["tables"][0]["cells"]}


def saved(session):
    session.save(session.revision)
    eventually(lambda: "stage" not in session.overview()["saving"], 300)
    return session.overview()["saving"]
