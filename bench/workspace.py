"""Writes a suite's corpus as a folder of Markdown and indexes it, as a user would."""

import argparse
import json
import random
import shutil
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from bench.saved_answers import read_cases as read_entries
from bench.suites import Row, read_rows
from bot.cli.config import load_settings
from bot.core.settings import Settings
from rag.evaluate import Case, read_cases
from rag.evaluate.judging import holds_answer
from rag.text import read_text

MTRAG = ("mtrag-cloud", "mtrag-clapnq", "mtrag-fiqa", "mtrag-govt")
XQUAD = ("xquad-en", "xquad-es", "xquad-zh")  # English pages, asked about in each language
FITTED = ("techqa", "members", "manuals", "communities", "small", "tiny", "foreign", "mtrag", "watsonx")
ASIDE = ("techqa-aside", "manuals-aside", "foreign-aside", *XQUAD)  # No weight or default was chosen on these.
_QUESTIONS = Path(__file__).parent / "questions"
_COMMUNITIES = Path(__file__).parent / "communities"
_ELSEWHERE = Path(__file__).parent / "saved/communities.jsonl"
_ASIDE = ("docusaurus", "myst")


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder of suites")
    arguments.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "docent-bench"))
    return arguments


def project(suite: Path, folder: Path, config: str = "") -> Settings:
    """The index is kept between runs."""
    if not (docs := folder / "docs").exists():
        docs.mkdir(parents=True)
        for row in read_rows(suite, "corpus"):
            (docs / f"{row['id']}.md").write_text(row["text"], encoding="utf-8")
    (folder / "config.toml").write_text(config, encoding="utf-8")
    return load_settings(folder / "config.toml")


def folder_project(documents: Path, folder: Path, pages: Collection[str] = ()) -> Settings:
    """A project for documents that lie elsewhere, or for only those of their pages."""
    folder.mkdir(parents=True, exist_ok=True)
    source, include = json.dumps(str(documents)), json.dumps([f"/{page}" for page in pages])
    (folder / "config.toml").write_text(f"sources = [{{ path = {source}, include = {include} }}]", encoding="utf-8")
    return load_settings(folder / "config.toml")


@dataclass(frozen=True)
class Suite:
    name: str
    group: str  # suites of one group are reported together, and left out of a fit together
    settings: Settings
    cases: list[Case]


def suites(data: Path, work: Path, groups: Collection[str]) -> Iterator[Suite]:
    """The suites of those groups, each with a project of its own. The samples lie beside `data`."""
    for name in (*MTRAG, "watsonx", "techqa", "techqa-aside"):
        group, suite = "mtrag" if name in MTRAG else name, data / name.removesuffix("-aside")
        if group in groups:
            cases = read_cases(suite / "questions.jsonl.gz")
            if suite.name == "techqa":  # Every fourth question is kept aside.
                cases = [case for at, case in enumerate(cases) if (at % 4 == 3) == (name in ASIDE)]
            yield Suite(name, group, project(suite, work / suite.name), cases)
    for group in set(XQUAD).intersection(groups):
        asked = {row["id"]: row["question"] for row in read_rows(data / group, "questions")}
        cases = _reworded(read_rows(data / "xquad-en", "questions"), asked)
        yield Suite(group, group, project(data / "xquad-en", work / "xquad"), cases)
    for folder in sorted(_COMMUNITIES.glob("*/")) if "communities" in groups else ():
        settings = folder_project(folder / "docs", work / f"community-{folder.name}")
        yield Suite(f"communities {folder.name}", "communities", settings, read_cases(folder / "questions.jsonl"))
    files = dict.fromkeys(sorted((data / "members").glob("*.gz")), "members")
    files |= {
        path: "manuals-aside" if path.stem in _ASIDE else "manuals" for path in sorted(_QUESTIONS.glob("*.jsonl"))
    }
    for path, group in files.items():
        tree = f"docs-{path.name.partition('.')[0]}" if group == "members" else path.stem
        if group in groups:
            yield Suite(f"{group} {tree}", group, _manual(data, work, tree), read_cases(path))
        if (foreign := f"foreign{'-aside' * (group in ASIDE)}") in groups and (cases := _translated(path)):
            yield Suite(f"{foreign} {tree}", foreign, _manual(data, work, tree), cases)
        if group == "manuals" and "small" in groups:
            yield _ten_pages(data, work, tree, read_cases(path))
        if group == "manuals" and "tiny" in groups:
            yield from _few_sections(data, work, tree, read_cases(path))


def _translated(path: Path) -> list[Case]:
    """Those of a manual's questions that have been put into another language."""
    if not (file := _QUESTIONS / "translated" / path.name).exists():
        return []
    rows, translated = ([json.loads(line) for line in read_text(each).splitlines()] for each in (path, file))
    return _reworded(rows, {row["id"]: row["question"] for row in translated})


def _reworded(rows: list[Row], questions: dict[str, str]) -> list[Case]:
    return [Case.model_validate(row | {"question": questions[row["id"]]}) for row in rows if row["id"] in questions]


def _manual(data: Path, work: Path, tree: str, pages: Collection[str] = ()) -> Settings:
    archive = tree if tree.startswith("docs-") else "generators"
    if not (unpacked := work / "samples" / archive).exists():
        shutil.unpack_archive(data.parent / "samples" / f"{archive}.tar.gz", unpacked)
    documents = unpacked if archive == tree else unpacked / tree
    return folder_project(documents, work / f"{tree}{'-small' * bool(pages)}", pages)


def _ten_pages(data: Path, work: Path, tree: str, cases: list[Case]) -> Suite:
    """A manual cut down to ten pages, with the questions that those answer, and those that no page does."""
    pages = random.Random(0).sample(sorted({path for case in cases for path in case.relevant}), 10)
    kept = [case for case in cases if set(case.relevant) & set(pages)]
    kept += [case for case in cases if not case.relevant][: len(kept) // 3] + _off_topic(data, random.Random(tree), 12)
    return Suite(f"small {tree}", "small", _manual(data, work, tree, pages), kept)


def _few_sections(data: Path, work: Path, tree: str, cases: list[Case]) -> Iterator[Suite]:
    """A community's first notes: the few paragraphs that answer six questions, asked those and others."""
    chance, root = random.Random(tree), _manual(data, work, tree).sources[0].path
    answerable = [case for case in cases if case.relevant and not case.history]
    for number in range(2):
        (docs := work / f"{tree}-tiny-{number}" / "docs").mkdir(parents=True, exist_ok=True)
        kept = []
        for at, case in enumerate(chance.sample(answerable, 6)):
            heading, paragraphs = "", read_text(Path(root or "", case.relevant[0])).split("\n\n")
            for before, paragraph in pairwise(["", *paragraphs]):
                heading = paragraph.strip().partition("\n")[0] if paragraph.lstrip().startswith("#") else heading
                if holds_answer(case, paragraph):
                    (docs / f"{at}.md").write_text(f"{heading}\n\n{before}\n\n{paragraph}", encoding="utf-8")
                    kept.append(case.model_copy(update={"relevant": (f"{at}.md",)}))
                    break
        others = chance.sample([case for case in cases if not case.relevant], 3)
        kept += others + _off_topic(data, chance, 3) + _from_elsewhere(chance, 6)
        (docs.parent / "config.toml").write_text("", encoding="utf-8")
        yield Suite(f"tiny {tree} {number}", "tiny", load_settings(docs.parent / "config.toml"), kept)


def _from_elsewhere(chance: random.Random, count: int) -> list[Case]:
    """Messages as members type them, in other communities."""
    texts = [text for case in read_entries(_ELSEWHERE) for text in case.paraphrase]
    return [Case(question=text, label="off topic") for text in chance.sample(texts, count)]


def _off_topic(data: Path, chance: random.Random, count: int) -> list[Case]:
    others = [row["text"] for row in read_rows(data / "smalltalk", "messages") if row["label"] == "other"]
    return [Case(question=text, label="off topic") for text in chance.sample(others, count)]
