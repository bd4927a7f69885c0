"""What kind of thing the target is, and the keys that follow from that."""

from __future__ import annotations

from collections.abc import Sequence

from tabserve.families import family_of
from tabserve_training.data.columns import Column
from tabserve_training.data.target.classes import is_numeric
from tabserve_training.data.target.costs import target_cells
from tabserve_training.data.target.reading import read_target
from tabserve_training.inference.target.adverse import adverse_class, are_yes_and_no
from tabserve_training.inference.target.amounts import counts_past_one, infer_amounts, refuse_unexplained_blanks
from tabserve_training.spec.spec import AUTO, TargetSpec


def infer_target(stated: TargetSpec, column: Column, exposures: Sequence[Column] = ()) -> TargetSpec:
    """Fills in what `stated` leaves open. `exposures` holds the stated one, or else those that are named as one."""
    refuse_unexplained_blanks(stated, column, has_exposure=bool(exposures))
    column = target_cells(stated, column)
    if exposures and not stated.task and is_numeric(column) and counts_past_one(column.numbers):
        stated = stated.model_copy(update={"task": "regression"})
    target, _, _ = read_target(stated, column)
    inferred: dict[str, object] = {"column": column.name, "task": family_of(target).task}
    if inferred["task"] == "binary":
        inferred["adverse"] = adverse = target.adverse if stated.adverse else adverse_class(column.name, target.labels)
        is_settled = stated.positive or are_yes_and_no(target.classes)
        inferred["positive"] = target.classes[1 if is_settled else target.labels.index(adverse or "")].code
        inferred["threshold"] = stated.threshold if "threshold" in stated.model_fields_set else AUTO
    elif inferred["task"] == "regression":
        inferred |= infer_amounts(stated, column, exposures)
    return stated.model_copy(update=inferred)
