"""The responses of the GET routes. What they take from a manifest has the manifest's own schema."""

from __future__ import annotations

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from tabserve.api import descriptions
from tabserve.api.schemas import FLAG, INTEGER, NUMBER, TEXT, VERSION, Schema, array, component, record
from tabserve.api.service import Service
from tabserve.families.target import Target
from tabserve.fields.field import Field
from tabserve.store.history import Event
from tabserve.store.manifest import Evaluation, Provenance, TableInfo


def _stored_parts(*kinds: type[BaseModel]) -> Schema:
    mode: JsonSchemaMode = "serialization"
    _, found = models_json_schema([(kind, mode) for kind in kinds], ref_template="#/components/schemas/{model}")
    parts: Schema = found["$defs"]
    for part in parts.values():
        # A later release may add keys, and the docstrings are for those who read the source.
        del part["additionalProperties"]
        part.pop("description", None)
    return parts


_PARTS = _stored_parts(Field, Target, Evaluation, TableInfo, Provenance, Event)
_PARTS["Target"]["properties"]["task"] = TEXT
_PARTS["Field"]["properties"] |= {
    "required": FLAG,
    "accepts": TEXT,
    "distribution": record({"edges": array(NUMBER), "counts": array(INTEGER)})
    | {"description": "The training rows up to each edge, then those past the last, then the gaps."},
}

_SUMMARY = {
    "name": TEXT,
    "status": TEXT | {"enum": ["ready", "unavailable"]},
    "version": VERSION,
    "canary": record({"version": VERSION, "share": NUMBER})
    | {"type": ["object", "null"], "description": "The version that answers this percent of the traffic."},
    "title": TEXT,
    "description": TEXT,
    "task": TEXT,
    "score": record({"metric": TEXT, "label": TEXT, "mean": NUMBER, "sd": NUMBER})
    | {"type": ["object", "null"], "description": "The held-out score. A policy has none."},
}
_ENTRY = _SUMMARY | {"error": TEXT | {"description": "Why the version that should be live cannot be loaded."}}
_DETAILS = _SUMMARY | {
    "fields": array(component("Field")),
    "target": component("Target"),
    "evaluation": component("Evaluation"),
    "table": component("TableInfo"),
    "training": component("Provenance"),
    "blend": array(record({"learner": TEXT, "weight": NUMBER})),
    "example": {"type": "object", "description": "A row that the model accepts."},
    "baseline": {"type": "object", "description": "The typical row, which reasons are measured from."},
    "policy": {"type": "object", "description": "In place of a model's own keys: its rules, outputs and models."},
    "events": {"type": "object", "description": "By each class's label, what its probability is of, in words."},
    "wordings": array(TEXT) | {"description": "The fields' reasons that a spec words. Any other is a draft."},
    "versions": array(VERSION),
    "history": array(component("Event")),
    "needs_key": FLAG,
}
_OF_ONE_KIND = ("target", "evaluation", "table", "training", "blend", "baseline", "events", "policy")

_STATUS = TEXT | {"enum": ["too few rows", "stable", "drift", "not watched"]}
_TIME = {"type": ["string", "null"]}
_SINCE = _TIME | {"description": "When the drift most likely began."}
_COLUMN_DRIFT = {
    "field": TEXT,
    "status": _STATUS,
    "psi": {"type": ["number", "null"], "description": "The population stability index."},
    "impact": {"type": ["number", "null"], "description": "How far it moves the score, in standard deviations."},
    "alarm": FLAG | {"description": "Whether it has shifted and bears on the answers, which raises the status."},
    "bins": array(record({"label": TEXT, "training": NUMBER, "live": NUMBER})),
    "since": _SINCE,
}
_REFUSED = {
    "rows": INTEGER,
    "share": NUMBER,
    "status": _STATUS,
    "fields": {"type": "object", "additionalProperties": INTEGER, "description": "The rows refused for each field."},
    "since": _SINCE,
}
_READING = {
    "rows": INTEGER | {"description": "Answered since the server started."},
    "status": _STATUS,
    "fields": array(component("ColumnDrift")),
    "prediction": component("ColumnDrift"),
    "refused": record(_REFUSED, optional=["since"]),
}
_DRIFT = {
    "model": TEXT,
    "version": VERSION,
    **_READING,
    "since": _SINCE,
    "window": record({"rows": INTEGER, "start": _TIME}) | {"description": "The latest rows, which are judged."},
    "overall": record(_READING) | {"description": "The same for all rows since the server started."},
    "min_rows": INTEGER,
    "threshold": NUMBER,
}

COMPONENTS = _PARTS | {
    "ModelSummary": record(_ENTRY, optional=_ENTRY.keys() - {"name", "status"}),
    "ModelDetails": record(_DETAILS, optional=_OF_ONE_KIND),
    "ColumnDrift": record(_COLUMN_DRIFT, optional=["since"]),
    "Drift": record(_DRIFT),
}
_RESPONSES = {
    "/models": record({"models": array(component("ModelSummary"))}),
    "/models/{model}": component("ModelDetails"),
    "/models/{model}/drift": component("Drift"),
    "/health/live": record({"live": FLAG}),
    "/health/ready": record({"ready": FLAG}),
}


def describe_responses(paths: Schema, service: Service) -> None:
    examples = _examples(service)
    for path, schema in _RESPONSES.items():
        media = {"schema": schema}
        if path in examples:
            media["example"] = examples[path]
        paths[path]["get"]["responses"]["200"]["content"] = {"application/json": media}


def _examples(service: Service) -> Schema:
    live = service.catalog.live
    served = [live[name] for name in sorted(live)]
    examples: Schema = {
        "/models": {"models": [descriptions.summary(each.model, service) for each in served]},
        "/health/live": {"live": True},
        "/health/ready": {"ready": True},
    }
    if served:
        examples["/models/{model}"] = descriptions.details(served[0].model, service)
        examples["/models/{model}/drift"] = descriptions.traffic(served[0])
    return examples
