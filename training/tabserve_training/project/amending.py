"""What the command line, and a later table, add to a spec that exists."""

from __future__ import annotations

from pathlib import Path

from tabserve.common.notes import Concern, Note, Topic
from tabserve.tables.options import ReadOptions
from tabserve_training.data.columns import RawTable
from tabserve_training.inference.derived import ignored_formulas, with_operands_kept
from tabserve_training.project.drafting import new_categories
from tabserve_training.project.writing import amended_spec, with_field_changes, with_section_changes
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.reading import parse_spec

_WIDENED = Topic(Concern.CHANGE, "The table has new categories of", ", which the spec now takes.")


def amended(
    text: str, path: Path, table: RawTable, options: ReadOptions | None, overrides: Overrides | None
) -> tuple[str, list[str]]:
    """The spec's text, and notes. `options` are those for the spec's own table."""
    changed = text
    if overrides:
        ignored, overrides = ignored_formulas(parse_spec(text, path), overrides)
        changed = with_field_changes(text, ignored)
        changed = amended_spec(changed, parse_spec(changed, path), table, with_operands_kept(table, overrides), path)
        changed = with_section_changes(changed, "table", options.model_dump(exclude_none=True) if options else {})
    added = " The choices on the command line were added to it." * (changed != text)
    notes: list[str] = [Note(f"Using the spec in {path}.{added}", Concern.NEXT)]
    if widened := new_categories(parse_spec(changed, path), table):
        changed = with_field_changes(changed, widened)
        notes += _WIDENED.of(list(map(parse_spec(changed, path).column_of, widened)))
    return changed, notes
