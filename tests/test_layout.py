"""The rules on imports that import-linter cannot hold, since `tests` and `bench` are not among its packages."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def importers(folder, module):
    """The files in a folder that import a module whose name matches."""
    statement = re.compile(rf"^\s*(?:from|import) {module}", re.M)
    return [str(file) for file in (ROOT / folder).rglob("*.py") if statement.search(file.read_text("utf-8"))]


def test_no_test_module_is_imported():
    assert importers("tests", r"tests(\.\w+)*(\.| import )test_") == []


def test_the_benchmarks_borrow_only_the_stand_ins():
    assert importers("bench", r"tests\.fakes")
    assert importers("bench", r"tests\b(?!\.fakes)") == []
