"""The `docent` command. Each subcommand is imported only when it runs, to keep starts quick."""

import argparse
import asyncio
import io
import pkgutil
import sys
from pathlib import Path

from rag import DocentError


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # slow to import

        print(version("docent-bot"))
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    common.add_argument("--config", type=Path, metavar="FILE", help="the config to read (default: ./config.toml)")
    parser = argparse.ArgumentParser(
        prog="docent",
        parents=[common],
        description="With no command: serves each platform that has a token, or chats here, and keeps the index fresh.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, runs: str = "") -> argparse.ArgumentParser:
        """`runs` is its module and function, by default `run` in the module of its name."""
        added = commands.add_parser(name, parents=[common], help=summary, description=summary)
        added.set_defaults(runs=runs or f"{name}:run")
        return added

    command("init", "write a config for your documents").add_argument(
        "source",
        metavar="SOURCE",
        help="a folder, a website, a git repository or its issues, a Discord channel's link, or a Telegram export",
    )
    index = command("index", "bring the index up to date")
    index.add_argument("--dry-run", action="store_true", help="show what would change, and what it would cost")
    ask = command("ask", "answer one question", "ask:ask")
    ask.add_argument("question", nargs="*")
    ask.add_argument("--json", action="store_true", help="write JSON; with no question, read JSON lines")
    ask.add_argument("--picture", action="append", default=[], type=Path, metavar="FILE", help="a screenshot to read")
    ask.add_argument("--explain", action="store_true", help="show every stage on the way to the answer")
    for asking in (ask, command("chat", "chat in the terminal", "ask:chat")):
        asking.add_argument("--collection", action="append", metavar="NAME", help="read this one; may be repeated")
    command("move-state", "copy the SQLite state to the PostgreSQL that state_url names", "state:move_state")
    command("settings", "print the reference of every setting")
    evaluate = command("eval", "measure the answers to a file of questions")
    evaluate.add_argument("questions", type=Path, metavar="QUESTIONS", help="JSON lines")
    evaluate.add_argument("--against", type=Path, metavar="CONFIG", help="compare with another config")
    evaluate.add_argument("--ablate", action="store_true", help="switch off each stage in turn")
    evaluate.add_argument("--limit", type=_count, metavar="N", help="ask only the first N")
    evaluate.add_argument("--draft", type=_count, metavar="N", help="have the chat model write N questions instead")
    evaluate.add_argument("--json", action="store_true", help="write JSON")
    report = command("report", "write a page of trends, gaps and votes")
    output = report.add_mutually_exclusive_group()
    output.add_argument("file", nargs="?", type=Path, metavar="FILE", help="the page (default: report.html)")
    output.add_argument("--questions", type=Path, metavar="FILE", help="export voted answers for `docent eval` instead")
    report.add_argument("--days", type=_count, metavar="N", help="the last N days (default: 30; all for --questions)")
    command("doctor", "check the set-up, and say how to mend what is wrong")
    command("backup", "copy the state, also while the bot runs", "state:backup").add_argument(
        "file", type=Path, metavar="FILE", help="a file that does not exist yet"
    )
    command("restore", "replace the state with a backup", "state:restore").add_argument(
        "file", type=Path, metavar="FILE", help="what `docent backup` wrote"
    )
    return parser


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Check the path and its permissions."
    return str(error)


def main() -> None:
    arguments = _parser().parse_args(namespace=argparse.Namespace(config=None, runs="serve:run"))
    from bot.core.process import tune_process  # too slow for --help

    tune_process()  # before the libraries load
    from bot.cli.config import export_secrets
    from bot.core.logs import without_secrets

    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8-sig" if stream is sys.stdin else "utf-8", errors="replace")
    try:
        export_secrets(arguments.config)
        sys.exit(asyncio.run(pkgutil.resolve_name(f"bot.cli.{arguments.runs}")(arguments)))
    except BrokenPipeError:
        sys.exit(1)
    except (DocentError, OSError) as error:
        sys.exit(without_secrets(f"docent: {_explained(error)}"))
    except KeyboardInterrupt:
        sys.exit(130)
    except asyncio.CancelledError:  # by SIGTERM
        sys.exit(143 if arguments.command else 0)
