"""The report of a version that only moves another's threshold. The held-out rows are gone, so it revises that one's."""

from __future__ import annotations

import re

from tabserve.families import family_of
from tabserve.store.manifest import Manifest
from tabserve.store.stored import StoredModel
from tabserve_training.report.templating import TEMPLATES

_AT_THRESHOLD = re.compile(r"<!--threshold-->.*?<!--/threshold-->", re.DOTALL)
_CHOICE = re.compile(r'(<input type="radio" name="threshold" [^>]*?value="([^"]*)")(?: checked)?')


def revised_report(base: StoredModel, manifest: Manifest, version: int) -> str:
    """Whatever held only at the old threshold is left out. A report that does not mark those parts keeps them."""
    page = _AT_THRESHOLD.sub("", base.report.decode())
    threshold = manifest.target.threshold
    offered = [float(value) for _, value in _CHOICE.findall(page)]
    nearest = min(offered, key=lambda choice: abs(choice - threshold), default=None)
    page = _CHOICE.sub(lambda choice: choice[1] + " checked" * (float(choice[2]) == nearest), page)
    page = re.sub(r"version \d+(?=: model report</title>)", f"version {version}", page)

    heading = TEMPLATES.get_template("revision.html").render(
        manifest=manifest, family=family_of(manifest.target), version=version, base=base, nearest=nearest
    )
    return page.replace("<body>", f"<body>\n{heading}", 1)
