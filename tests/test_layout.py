"""The rules on the layout that import-linter cannot hold."""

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


def test_the_core_names_no_platform():
    """Outside comments and docstrings, which may give one as an example or a reason."""
    naming = set()
    for file in (ROOT / "bot/core").rglob("*.py"):
        code = re.sub(r'(?ms)^ *""".*?"""$|(?:^| )# [^\n]*', "", file.read_text("utf-8"))
        if re.search("discord|telegram", code, re.I):
            naming.add(file.name)
    assert naming == {
        "jobs.py"
    }  # It reads the jobs that Docent 0.1.0 stored, in which only the platform tells a thread.
