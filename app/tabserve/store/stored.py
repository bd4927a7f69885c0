"""A version of a model, as loaded from its bundle."""

from __future__ import annotations

from tabserve.model.model import Model
from tabserve.model.predictions import Answer
from tabserve.store.bundle import Bundle


class StoredModel(Model):
    def __init__(self, name: str, version: int, bundle: Bundle) -> None:
        super().__init__(bundle.manifest, bundle.tensors)
        self.name = name
        self.version = version
        self.bundle = bundle
        self.manifest = bundle.manifest
        self.report = bundle.report
        self.identity: Answer = {"model": name, "version": version}

    def __repr__(self) -> str:
        return f"<tabserve model {self.name}, version {self.version}>"
