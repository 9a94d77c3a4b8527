"""Measures the answers to a file of questions."""

from rag.evaluate.ablation import ablations
from rag.evaluate.cases import Case, Request, first_problem, read_cases
from rag.evaluate.draft import draft_cases
from rag.evaluate.run import Estimate, Run, evaluate

__all__ = ["Case", "Estimate", "Request", "Run", "ablations", "draft_cases", "evaluate", "first_problem", "read_cases"]
