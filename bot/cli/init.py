"""`docent init`: writes a first config."""

import argparse
import getpass
import json
import os
import re
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from dotenv import set_key
from pydantic import ValidationError

from bot.cli.config import DEFAULT_CONFIG
from rag import DocentError
from rag.settings import SourceSettings, is_git_url, without_credentials

# What a browser's address bar shows for a repository, or a folder in one.
_REPOSITORY_PAGE = re.compile(
    r"(?P<git>https://(?:[^/]*@)?(?:(?:github\.com|codeberg\.org|bitbucket\.org)/[^/]+/[^/?#]+"
    r"|gitlab\.com(?:/\w[\w.-]*){2,}?))"
    r"(?:(?:/-)?/tree/(?P<branch>[^/?#]+)(?:/(?P<folder>[^?#]+?))?)?/?(?:[?#].*)?"
)
_ISSUES_PAGE = re.compile(r"https://github\.com/([^/]+/[^/]+)/(?:issues|discussions)/?(?:\?.*)?")
_DISCORD_CHANNEL = re.compile(r"(?:https://(?:\w+\.)?discord(?:app)?\.com/channels/\d+/)?(\d{15,19})(?:/\d*)?")
_STAFF = '# staff = ["{}"]  # whose messages to believe, beside the operators\''
_TEMPLATE = """\
# Every setting is in docs/settings.md. Paths are relative to this file.
# Tokens and keys go in .env beside it: DISCORD_TOKEN, TELEGRAM_TOKEN, OPENAI_API_KEY and so on.
data_dir = "data"

[[sources]]
{source}
# link = "https://example.org/docs"  # where citations point

[llm]
# With no chat model, Docent quotes the best passage. With one, it writes a cited answer.
{model}
# api_base = "http://127.0.0.1:8080/v1"  # for a server of your own

[access]
public = false  # true: answer anyone, anywhere
# operators = ["discord:123", "telegram:456"]  # or use the /setup code that Docent prints
"""


async def run(arguments: argparse.Namespace) -> int:
    config: Path = arguments.config or DEFAULT_CONFIG
    if config.exists():
        raise DocentError(f"{config} already exists. Edit it, or name another file with --config.")
    source = _source_lines(arguments.source, config.absolute().parent)
    try:
        model, secrets = _interview() if sys.stdin.isatty() else ("", {})
    except EOFError:
        raise DocentError("The input ended, so nothing was written. Press Enter to skip a question.") from None
    model_line = f"model = {_quoted(model)}" if model else '# model = "openai/gpt-6-luna"  # any litellm name'
    config.write_text(_TEMPLATE.format(source=source, model=model_line), encoding="utf-8")
    for name, value in secrets.items():
        (config.parent / ".env").touch(mode=0o600)
        set_key(config.parent / ".env", name, value)
    print(f"Wrote {config}. Now run: docent{f' --config {config}' if arguments.config else ''}")
    return 0


def _source_lines(source: str, root: Path) -> str:
    fields: Mapping[str, str | int]
    if (channel := _DISCORD_CHANNEL.fullmatch(source)) and not Path(source).exists():
        fields = {"discord_channel": int(channel[1])}
    else:
        fields = _remote(source) if is_git_url(source) or "://" in source else _local(source, root)
    try:
        SourceSettings.model_validate(fields)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise DocentError(f"{without_credentials(source)} cannot be a source: {reason}.") from None
    lines = [f"{name} = {_quoted(value)}" for name, value in fields.items()]
    examples = {"discord_channel": "discord:123", "telegram_export": "telegram:456"}
    return "\n".join([*lines, *(_STAFF.format(examples[name]) for name in fields if name in examples)])


def _remote(address: str) -> dict[str, str]:
    if issues := _ISSUES_PAGE.fullmatch(address):
        return {"github_issues": issues[1]}
    if address.startswith("https://t.me/"):
        raise DocentError("Bots cannot read a Telegram chat's history. Export it as JSON, and name its result.json.")
    if page := _REPOSITORY_PAGE.fullmatch(address):
        return {name: unquote(value) if name != "git" else value for name, value in page.groupdict().items() if value}
    is_repository = address.rstrip("/").endswith(".git") or not address.startswith(("http://", "https://"))
    return {"git" if is_repository else "url": address}


def _local(source: str, root: Path) -> dict[str, str]:
    path = Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100 - keeps a link's own name
    if not path.exists():
        raise DocentError(f"{source} does not exist. Name a folder, a file, or an address that starts with https://.")
    is_bare_repository = (path / "HEAD").is_file() and (path / "objects").is_dir()
    shown = path.relative_to(root) if path.is_relative_to(root) else path
    if _is_telegram_export(path / "result.json" if path.is_dir() else path):
        return {"telegram_export": (shown / "result.json" if path.is_dir() else shown).as_posix()}
    if (path.name == "messages.html" or (path / "messages.html").is_file()) and "ChatExport" in str(path):
        raise DocentError(f"{source} was exported as HTML. Export the chat again, with JSON as the format.")
    return {"git" if is_bare_repository else "path": shown.as_posix()}


def _is_telegram_export(file: Path) -> bool:
    """Of one chat, or of a whole account, which indexing refuses with the remedy."""
    if file.suffix != ".json" or not file.is_file():
        return False
    with file.open("rb") as opened:
        return bool(re.search(rb'"id":\s*-?\d+,\s*"messages":\s*\[|"about":[^\n]*Telegram', opened.read(2000)))


def _interview() -> tuple[str, dict[str, str]]:
    # asyncio's handler only cancels the task, which a blocked prompt never notices.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    print("Press Enter to skip any of these. What you paste as a token or key is not shown.")
    secrets = {f"{name.upper()}_TOKEN": getpass.getpass(f"{name} bot token: ") for name in ("Discord", "Telegram")}
    model = input("Chat model, such as openai/gpt-6-luna or ollama_chat/llama3.2: ").strip()
    while model and "/" not in model:  # The provider names the key.
        model = input(f"Put its provider first, as in PROVIDER/{model}: ").strip()
    provider = model.partition("/")[0]
    if model and not provider.startswith("ollama"):
        secrets[f"{provider.upper()}_API_KEY"] = getpass.getpass(f"API key for {provider}: ")
    return model, {name: value.strip() for name, value in secrets.items() if value.strip()}


def _quoted(text: str | int) -> str:
    return json.dumps(text, ensure_ascii=False)
