"""Whether one chat or one file can hold up the rest, against the real process. Use an idle machine."""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from bench.load_stage import Stage

_LIMIT = 200_000  # bytes in a file
_CROWD = 300
_PATIENCE = 60  # seconds


def _filled(unit: str, start: str = "", encoding: str = "utf-8") -> bytes:
    head, piece = start.encode(encoding), unit.encode(encoding)
    return head + piece * ((_LIMIT - len(head)) // len(piece))


def _files() -> dict[str, bytes]:
    """Ordinary ones, and those that make a decoder or a pattern work hardest."""
    return {
        "log": _filled("12:00:00 ERROR could not connect\n"),
        "Russian in cp1251": _filled("Не удалось открыть файл настроек. ", encoding="cp1251"),
        "Chinese in GB 18030": _filled("无法打开配置文件。", encoding="gb18030"),
        "stacked accents": ("a" + "\u0301" * 49_000 + "\u0323" * 49_000).encode(),
        "random bytes": random.Random(0).randbytes(_LIMIT),
        "one word": _filled("a1"),
        "digits": _filled("1"),
        "short lines": _filled("a\n"),
        "spaces after a label": _filled(" ", "token"),
        "labels": _filled("token="),
        "key headers": _filled("PRIVATE KEY ", "-----BEGIN "),
        "addresses": _filled("://a:"),
        "seed words": _filled("zoo "),
    }


async def _reply_seconds(telegram: Any, text: str | None, **fields: object) -> float:
    """Until a new person's private message has its first reply."""
    user, start = telegram.user("Someone"), time.monotonic()
    telegram.say(chat := telegram.private(user), user, text, **fields)
    while not chat.sent and time.monotonic() - start < _PATIENCE:
        await asyncio.sleep(0.005)
    return time.monotonic() - start


async def longest_stall(stage: Stage, telegram: Any) -> float:
    longest = 0.0
    for name, data in _files().items():
        start = time.monotonic()
        seconds = await _reply_seconds(telegram, None, caption="Why?", document=telegram.document("app.log", data))
        late, cpu, _ = stage.longest_stall(start)
        print(f"  {name}: {late:.0f} ms, {cpu:.0f} ms of it computing; a reply after {seconds:.1f} s")
        longest = max(longest, late)
    print(f"longest stall on an attachment: {longest:.0f} ms (target 100)")
    return longest


async def private_wait(telegram: Any) -> float:
    """Private messages go out as the crowd arrives, and on after the group has hit its limit."""
    users = [telegram.user("Someone") for _ in range(_CROWD)]
    group = telegram.group(*users)
    for number, user in enumerate(users):
        telegram.say(group, user, f"@docent_bot How do I repair the brakes of bike {number}?")
    waits: list[float] = []
    refused, after_limit, start = 0, 0, time.monotonic()
    while after_limit < 5 and time.monotonic() - start < _PATIENCE:
        waits.append(await _reply_seconds(telegram, f"How much is the deposit for {len(waits) + 2} days?"))
        await asyncio.sleep(0.5)
        refused = sum(call.status == 429 for call in telegram.called("sendMessage"))
        after_limit += refused > 0
    busy = sum("busy" in each.text for each in group.sent)
    print(f"  the group got {len(group.sent) - busy} answers and {busy} busy notices; {refused} sends hit the limit")
    print(
        f"a private message's wait while {_CROWD} people ask in one group: "
        f"median {statistics.median(waits):.2f} s, longest {max(waits):.2f} s (target 3)"
    )
    if not refused:
        sys.exit("The group never reached its flood limit, so that figure says nothing.")
    return max(waits)


async def run(options: argparse.Namespace) -> bool:
    stage = Stage(options.work / "isolation", options.docs, model_seconds=0)
    telegram = stage.platforms[1].server
    del telegram._count_write  # Telegram's flood limit applies here.
    async with stage.serving():
        await _reply_seconds(telegram, "How do I rent a bike?")  # The first call loads the model's client.
        stall = await longest_stall(stage, telegram)
        wait = await private_wait(telegram)
    return stall <= 100 and wait < 3


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("docs", type=Path, nargs="?", help="a folder of Markdown, indexed beside examples/")
    arguments.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "docent-bench"))
    sys.exit(not asyncio.run(run(arguments.parse_args())))


if __name__ == "__main__":
    main()
