"""The one expression language: derived fields, and a policy's outputs and rules."""

from tabserve.formulas.formula import Arithmetic, Formula
from tabserve.formulas.source import FormulaError

__all__ = ["Arithmetic", "Formula", "FormulaError"]
