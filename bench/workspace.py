"""Writes a suite's corpus as a folder of Markdown and indexes it, as a user would."""

import argparse
import tempfile
from pathlib import Path

from bench.suites import read_rows
from bot.cli.config import load_settings
from bot.core.settings import Settings

MTRAG = ("mtrag-cloud", "mtrag-clapnq", "mtrag-fiqa", "mtrag-govt")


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
