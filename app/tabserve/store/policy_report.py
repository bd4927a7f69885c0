"""A policy as a page that a reviewer can read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from html import escape
from typing import Any
from urllib.parse import quote

from tabserve.common.figures import plain
from tabserve.fields.field import Field
from tabserve.fields.wording import accepted
from tabserve.store.policy_words import reasons_of

POLICY_MARK = "<!--policy-->"
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2rem; }
div { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; }
th, td { border-bottom: 1px solid #8884; padding: 0.4rem 1rem 0.4rem 0; text-align: left; vertical-align: top; }
@media (max-width: 32rem) { table { font-size: 0.8rem; } th, td { padding-right: 0.5rem; } }
"""


class _Html(str):
    """Markup. Every other text is escaped."""


def render_report(
    identity: Mapping[str, Any],
    title: str,
    description: str,
    fields: Sequence[Field],
    policy: Mapping[str, Any],
    training_report: str | None = None,
) -> str:
    """`policy` is as `GET /models/NAME` describes it. A training report takes the page in as its last section."""
    time = datetime.fromisoformat(policy["published_at"])
    when = f"{time.day} {time:%B %Y at %H:%M %Z}"
    published = f"Version {identity['version']} of the policy {identity['model']}, published on {when}."
    opening = [_element("p", text) for text in (description, policy["about"], published) if text]
    body = [_element("h1", title), *opening, *_models(policy), *_outputs(policy), *_rules(policy)]
    body += [_element("h2", "Rows that cannot be scored"), _element("p", policy["unscorable_rows"])]
    read = [[field.name, _presence(field), accepted(field)] for field in fields if field.is_read]
    body += [_element("h2", "Fields"), _table(["Field", "", "Accepts"], read)]
    if protected := [field.name for field in fields if field.role == "protected"]:
        body.append(_element("p", f"Protected, so never read: {', '.join(protected)}."))
    if training_report:
        return training_report.replace(
            POLICY_MARK, "".join([_element("h2", f"The pricing policy: {title}"), *body[1:]])
        )
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    return (
        f'<!doctype html><html lang="en">{head}{_element("title", title)}<style>{_STYLE}</style>{"".join(body)}</html>'
    )


def _rules(policy: Mapping[str, Any]) -> Iterator[_Html]:
    if not policy["otherwise"]:
        return
    rows = []
    for number, rule in enumerate(policy["rules"], 1):
        rows.append([str(number), _element("code", rule["when"]), rule["decision"], reasons_of(rule)])
    yield _element("h2", "Rules")
    yield _element("p", "The first rule that holds decides.")
    yield _table(["Rule", "When", "Decision", "Reason"], [*rows, ["", "Otherwise", policy["otherwise"], ""]])


def _outputs(policy: Mapping[str, Any]) -> Iterator[_Html]:
    if policy["constants"]:
        yield _element("h2", "Constants")
        yield _table(["Name", "Value"], [[name, f"{plain(number):,}"] for name, number in policy["constants"].items()])
    if policy["outputs"]:
        rows = [[name, _element("code", formula)] for name, formula in policy["outputs"].items()]
        yield _element("h2", "Outputs")
        yield _table(["Output", "Formula"], rows)


def _models(policy: Mapping[str, Any]) -> Iterator[_Html]:
    rows = []
    for used in policy["models"].values():
        address = f"../{quote(used['model'])}/report?version={used['version']}"
        link = _Html(f'<a href="{address}">{escape(used["model"])}, version {used["version"]}</a>')
        rows += [[name, meaning, link, used["score"]] for name, meaning in used["meanings"].items()]
    yield _element("h2", "Models")
    yield _table(["Name", "Stands for", "Model", "Held-out score"], rows)


def _presence(field: Field) -> str:
    return "required" if field.required else "optional"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> _Html:
    lines = [_element("tr", *(_element("th", name) for name in header))]
    lines += [_element("tr", *(_element("td", cell) for cell in row)) for row in rows]
    return _element("div", _element("table", *lines))


def _element(tag: str, *children: str) -> _Html:
    content = "".join(child if isinstance(child, _Html) else escape(child) for child in children)
    return _Html(f"<{tag}>{content}</{tag}>")
