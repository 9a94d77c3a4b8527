"""The files for Docker and systemd agree with the program."""

import re
import tomllib
from pathlib import Path

import yaml

from bot.core.settings import Settings

ROOT = Path(__file__).parents[2]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_image_gets_every_package_and_the_postgres_driver():
    project = tomllib.loads(read("pyproject.toml"))
    copied = set(re.findall(r"^!(.+)", read(".dockerignore"), re.M))
    assert {*project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"], project["project"]["readme"]} <= copied
    extra = re.search(r'"/src\[(\w+)\]"', read("Dockerfile"))[1]
    assert "asyncpg" in project["project"]["optional-dependencies"][extra][0]


def test_supervisors_wait_for_the_answers_under_way_and_spare_discords_logins():
    unit = dict(re.findall(r"^(\w+)=(.*)", read("deploy/docent.service"), re.M))
    grace = yaml.safe_load(read("deploy/compose.yaml"))["services"]["docent"]["stop_grace_period"]
    assert min(int(unit["TimeoutStopSec"]), int(grace.removesuffix("s"))) > Settings().llm.answer_seconds
    assert 86_400 / int(unit["RestartSec"]) < 1000
