"""`docent init`: writes a first config."""

import argparse
import getpass
import json
import os
import sys
from pathlib import Path

from dotenv import set_key

from bot.cli.config import DEFAULT_CONFIG
from rag.errors import DocentError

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
    source = _source_line(arguments.source, config.absolute().parent)
    model, secrets = _interview() if sys.stdin.isatty() else ("", {})
    model_line = f"model = {_quoted(model)}" if model else '# model = "openai/gpt-4o-mini"  # any litellm name'
    config.write_text(_TEMPLATE.format(source=source, model=model_line), encoding="utf-8")
    for name, value in secrets.items():
        (config.parent / ".env").touch(mode=0o600)
        set_key(config.parent / ".env", name, value)
    print(f"Wrote {config}. Now run: docent{f' --config {config}' if arguments.config else ''}")
    return 0


def _source_line(source: str, root: Path) -> str:
    path = Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100 - keeps a link's own name
    if not path.exists():
        raise DocentError(f"{source} does not exist. Name the folder that holds your documents.")
    return f"path = {_quoted((path.relative_to(root) if path.is_relative_to(root) else path).as_posix())}"


def _interview() -> tuple[str, dict[str, str]]:
    print("Press Enter to skip any of these. What you paste as a token or key is not shown.")
    secrets = {f"{name.upper()}_TOKEN": getpass.getpass(f"{name} bot token: ") for name in ("Discord", "Telegram")}
    model = input("Chat model, such as openai/gpt-4o-mini or ollama_chat/llama3.2: ").strip()
    provider = model.partition("/")[0]
    if "/" in model and not provider.startswith("ollama"):
        secrets[f"{provider.upper()}_API_KEY"] = getpass.getpass(f"API key for {provider}: ")
    return model, {name: value.strip() for name, value in secrets.items() if value.strip()}


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
