"""The report of a version that repeats another's model. The held-out rows are gone, so it revises that one's."""

from __future__ import annotations

import re

from markupsafe import Markup, escape

from tabserve.common.summary_table import SummaryTable
from tabserve.families import family_of
from tabserve.store.manifest import Manifest
from tabserve.store.stored import StoredModel
from tabserve_training.report.templating import TEMPLATES
from tabserve_training.revision.reasons import possible_reasons

_OF_VERSION = re.compile(r"<!--threshold-->.*?<!--/threshold-->", re.DOTALL)
_OF_FIELD = re.compile(r"<!--(title|description):(\w+)-->(.*?)<!--/-->", re.DOTALL)
_FIELDS = re.compile(r"<!--fields-->.*?<!--/fields-->", re.DOTALL)
_GAPS = re.compile(r'<template data-threshold="([^"]*)">(.*?)</template>', re.DOTALL)
_FINDING = re.compile(r'<p class="verdict caution">(.*?)</p>', re.DOTALL)
_CHOICE = re.compile(r'(<input type="radio" name="threshold" [^>]*?value="([^"]*)")(?: checked)?')


def revised_report(base: StoredModel, manifest: Manifest, version: int, changes: SummaryTable, cutoff: str) -> str:
    """Whatever held only for the earlier version is left out. A report that does not mark those parts keeps them."""
    old, family = base.manifest, family_of(manifest.target)
    threshold = manifest.target.threshold
    is_reworded = any(row[1].text in ("title", "reason", "reason_code", "cite") for row in changes.rows)
    stale = ["<h1>", "This is version", "<!--of this version-->", 'id="movement"', 'href="#movement"']
    stale += ['id="reasons"', 'href="#reasons"'] * is_reworded

    def if_it_holds(part: re.Match[str]) -> str:
        return "" if threshold != old.target.threshold or any(mark in part[0] for mark in stale) else part[0]

    page = _OF_VERSION.sub(if_it_holds, base.report.decode())
    page = _with_fields(page, old, manifest)
    nearest, gaps = _nearest_audit(page, threshold)
    page = _CHOICE.sub(lambda choice: choice[1] + " checked" * (float(choice[2]) == nearest), page)
    if gaps and 'id="gaps"' not in page:
        page = page.replace("<template ", f'<!--threshold--><div id="gaps">{gaps}</div><!--/threshold--><template ', 1)
    page = _with_version(page, base, version, is_at_threshold=threshold == old.target.threshold)
    title = f"<title>{escape(manifest.title)}, version {version}: model report</title>"
    page = re.sub("<title>.*?</title>", lambda _: title, page, count=1, flags=re.DOTALL)

    heading = TEMPLATES.get_template("revision.html").render(
        manifest=manifest,
        family=family,
        version=version,
        base=base,
        nearest=nearest,
        changes=changes,
        cutoff=cutoff,
        has_gaps=bool(_FINDING.search(gaps)) and '<a href="#audit">The audit' not in page,
        is_marked=bool(_FIELDS.search(page)),
        wordings=possible_reasons(manifest, base.bundle.tensors)
        if family.has_adverse_answers and 'id="reasons"' not in page
        else None,
    )
    return page.replace("<body>", f"<body>\n{heading}", 1)


def disparities_near(model: StoredModel, threshold: float) -> list[str]:
    """What the audit of its held-out rows found, at the nearest threshold that was audited."""
    nearest, gaps = _nearest_audit(model.report.decode(), threshold)
    return [f"At a threshold of {nearest:g}: {Markup(finding).striptags()}" for finding in _FINDING.findall(gaps)]


def _nearest_audit(page: str, threshold: float) -> tuple[float | None, str]:
    """The nearest threshold that the report offers, and the HTML of its findings."""
    offered = [float(value) for _, value in _CHOICE.findall(page)]
    nearest = min(offered, key=lambda choice: abs(choice - threshold), default=None)
    audits = {float(value): text for value, text in _GAPS.findall(page)}
    return nearest, "" if nearest is None else audits.get(nearest, "")


def _with_fields(page: str, old: Manifest, new: Manifest) -> str:
    before, after = ({field.name: field for field in manifest.fields} for manifest in (old, new))

    def reworded(part: re.Match[str]) -> str:
        key, name, text = part.groups()
        if name not in after:
            return part[0]
        was, now = (str(escape(own[name].shown_title)) for own in (before, after))
        if key == "description":
            text = str(escape(after[name].description or ""))
        elif text.endswith(was):
            text = text.removesuffix(was) + now
        return f"<!--{key}:{name}-->{text}<!--/-->"

    fields = TEMPLATES.get_template("fields.html").render(manifest=new)
    return _FIELDS.sub(lambda _: fields, _OF_FIELD.sub(reworded, page))


def _with_version(page: str, base: StoredModel, version: int, *, is_at_threshold: bool) -> str:
    """The page's commands must not lead back to the earlier wording."""
    page = re.sub(r"--version \d+(?= --promote</code>)", f"--version {version}", page)
    if not is_at_threshold:
        return page
    page = page.replace(f"Version {base.version} has this threshold", f"Version {version} has this threshold")
    return page.replace(f"{escape(base.name)} {base.version}</code>", f"{escape(base.name)} {version}</code>")
