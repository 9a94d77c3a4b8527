"""Measures the answers to a file of questions."""

# ruff: noqa: F401 - the imports are what this package exports
# mypy: implicit-reexport
from rag.evaluate.ablation import ablations
from rag.evaluate.cases import Case, Request, first_problem, read_cases, write_cases
from rag.evaluate.draft import draft_cases
from rag.evaluate.run import Estimate, Run, evaluate
