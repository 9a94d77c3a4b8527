"""The slips of someone's first ten minutes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fakes.process import COMMAND, docent

_INIT = "import getpass, os, sys; {}; from bot.cli.app import main; sys.stdin.isatty = lambda: True; main()"


def interview(folder, prompt, typed=""):
    """Runs `docent init` as if in a terminal, with `prompt` in place of the hidden prompts."""
    script = _INIT.format(f"getpass.getpass = lambda text: {prompt}")
    command = [sys.executable, "-c", script, "init", "."]
    env = os.environ | {"PYTHONPATH": str(Path(COMMAND[1]).parent)}
    return subprocess.run(command, cwd=folder, env=env, input=typed, capture_output=True, text=True, check=False)


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_one_ctrl_c_leaves_init(tmp_path):
    result = interview(tmp_path, "os.kill(os.getpid(), 2) or ''", "\n")
    assert result.returncode == 130 and not (tmp_path / "config.toml").exists()


def test_the_end_of_input_leaves_init(tmp_path):
    result = interview(tmp_path, "''")
    assert result.returncode == 1 and "nothing was written" in result.stderr


def test_init_asks_for_the_provider_and_then_its_key(tmp_path):
    interview(tmp_path, "'key' * ('API' in text)", "gpt-4o-mini\nopenai/gpt-4o-mini\n")
    assert (tmp_path / ".env").read_text().strip() == "OPENAI_API_KEY='key'"


async def test_a_missing_config_and_an_empty_folder_are_named(tmp_path):
    (tmp_path / "docs").mkdir()
    result = await docent(tmp_path, "index")
    assert "no config.toml here" in result.err and "no documents" in result.err


async def test_a_file_that_cannot_be_written_is_named(tmp_path):
    result = await docent(tmp_path, "init", ".", "--config", "missing/config.toml")
    assert result.code == 1 and "Cannot use missing" in result.err
