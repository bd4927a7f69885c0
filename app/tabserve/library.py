"""Python as a transport: dicts, lists and data frames in, the same out."""

from __future__ import annotations

import os
from copy import deepcopy
from pathlib import Path
from typing import Any

from tabserve.fields.headers import warn_of_exposure
from tabserve.store.folder import Store
from tabserve.store.policies import StoredPolicy
from tabserve.store.stored import StoredModel, StoredPredictor
from tabserve.tables.options import DateOrder, Decimal, KeywordOptions
from tabserve.tables.scoring.frames import is_frame, score_frame


class LoadedModel(StoredPredictor):
    """A version of a model or of a policy."""

    def predict(
        self,
        data: Any,
        *,
        explain: bool = False,
        prefix: str = "",
        decimal: Decimal | None = None,
        date_order: DateOrder | None = None,
    ) -> Any:
        """Answer one row (a dict) or a list of rows as the HTTP API does, raising `InvalidInput` for a bad one.

        A pandas or Polars frame comes back with the scored columns added, each named with `prefix`; there a bad
        row gets its `error` cell filled while the rest are scored. `decimal` and `date_order` settle its cells of text.
        """
        if is_frame(data):
            from tabserve.tables.readers.frame_cells import frame_header  # slow to import

            warn_of_exposure(self.fields, frame_header(data))
            options = KeywordOptions(decimal=decimal, date_order=date_order)
            return score_frame(self, data, options, explain=explain, prefix=prefix)
        is_batch = isinstance(data, list | tuple)
        rows = self.check.rows(data) if is_batch else self.check.row(data)
        rows.raise_problems()
        rows.warnings = deepcopy(rows.warnings)  # the caller may edit what it gets
        answers = self.score(rows, explain=explain).answers()
        if is_batch:
            return self.identity | {"predictions": answers}
        return self.identity | answers[0]


class _Model(LoadedModel, StoredModel):
    pass


class _Policy(LoadedModel, StoredPolicy):
    pass


_LOADED: dict[type, type[LoadedModel]] = {StoredModel: _Model, StoredPolicy: _Policy}


def models_folder(models: str | os.PathLike[str] | None) -> Path | None:
    """The one given, or else that of the environment."""
    folder = models or os.environ.get("TABSERVE_MODELS")
    return Path(folder) if folder else None


def load(name: str, version: int | None, models: str | os.PathLike[str] | None) -> LoadedModel:
    stored = Store.existing(models_folder(models)).load_predictor(name, version)
    return _LOADED[type(stored)](stored.name, stored.version, stored.bundle)
