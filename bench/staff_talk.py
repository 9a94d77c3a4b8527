"""Which of staff's messages are indexed, and which are left out as small talk."""

import argparse
import asyncio
import json
import tempfile
from collections import Counter
from pathlib import Path

from rag import Message, open_messages
from rag.ingest.sources.community.posts import read_posts
from rag.ingest.staff_talk import StaffTalk
from rag.models.registry import Models
from rag.settings import RagSettings, SourceSettings
from rag.understand.intent import examples_in

_DAY = 86400


def read(file: Path) -> list[dict[str, str]]:
    if file.suffix == ".toml":
        examples = examples_in(file.read_text("utf-8"))
        return [
            {
                "text": text,
                "label": name.partition("_")[0],
                "reply_to": "" if "_unasked" in name else "can anyone help?",
            }
            for text, name in examples.items()
        ]
    return [json.loads(line) for line in file.read_text("utf-8").splitlines()]


async def main(file: Path, language: str) -> None:
    """Each message is in an open channel, a day after the last, and neither pinned nor an announcement."""
    rows, messages = read(file), []
    for at, row in enumerate(rows, 1):
        if asked := row["reply_to"]:
            messages.append(Message(2 * at - 1, "member", at * _DAY - 60, asked))
        parent = 2 * at - 1 if asked else None
        messages.append(Message(2 * at, "staff", at * _DAY, row["text"], reply_to=parent, is_staff=True))
    with tempfile.TemporaryDirectory() as folder:
        async with open_messages(Path(folder), SourceSettings(discord_channel=1)) as store:
            await store.put(messages)
            posts = await read_posts(store, ())
    talk = await StaffTalk.load(RagSettings(), language, Models())
    kept = {post.id // 2 for post in posts if (await talk.without_small_talk(post)).text}
    counts: Counter[str] = Counter()
    for at, row in enumerate(rows, 1):
        counts[verdict := f"{row['label']}, {'kept' if at in kept else 'left out'}"] += 1
        if (at in kept) != (row["label"] == "knowledge"):
            print(f"{verdict}: {row['text']}")
    print(json.dumps(dict(sorted(counts.items())), indent=1))


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument(
        "file", type=Path, help='lists as in bench/staff/, or JSON lines: {"text", "reply_to", "label"}'
    )
    arguments.add_argument("--language", default="en", help="of the index, which decides the model")
    asyncio.run(main(**vars(arguments.parse_args())))
