"""Updates the index in a process of its own, at low priority, so that a live bot stays quick and small."""

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from bot.core.process import tune_process
from bot.core.settings import Settings
from bot.core.state.db.base import Database
from bot.core.state.db.connect import open_database
from bot.core.state.generated import SyntheticQuestions
from bot.core.state.spend import Ledger
from bot.core.state.uploads import Uploads
from rag import DocentError, IndexReport, Progress, update_index


async def copy_uploads(settings: Settings, db: Database) -> None:
    """Writes the files that operators sent into the folders that they are indexed from."""
    try:
        await Uploads(db).copy_to({name: settings.uploads(name).path for name in settings.collections})
    except OSError as error:
        raise DocentError(
            f"Indexing failed: {error}. Check the disk's free space and the data folder's permissions."
        ) from error


async def update_here(
    settings: Settings, db: Database, progress: Progress, refresh: Collection[str] | None
) -> IndexReport:
    await copy_uploads(settings, db)
    return await update_index(
        settings, SyntheticQuestions(db), progress, refresh=refresh, budget=Ledger(db, settings.llm)
    )


async def update_in_subprocess(settings: Settings, progress: Progress, refresh: Collection[str] | None) -> IndexReport:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])},
        limit=2**28,  # The report is one line, and names every file.
        start_new_session=True,  # Ctrl-C is for the parent to act on.
        creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
    )
    assert process.stdin and process.stdout
    try:
        shared = settings.model_dump(mode="json", include=set(Settings.model_fields))  # not the adapters' own
        job = {"settings": shared, "refresh": refresh if refresh is None else list(refresh)}
        process.stdin.write(json.dumps(job).encode() + b"\n")
        async for line in process.stdout:
            match json.loads(line):
                case {"progress": [stage, done, total]}:
                    progress(stage, done, total)
                case {"error": message}:
                    raise DocentError(message)
                case {"report": report}:
                    await process.wait()
                    return IndexReport(**report)
        raise DocentError(f"Indexing stopped with status {await process.wait()}. The old index is still in use.")
    finally:
        if process.returncode is None:
            _kill_with_children(process.pid)
        process.stdin.close()
        await process.wait()


def _kill_with_children(pid: int) -> None:
    """It may be running git or a parser."""
    import psutil

    with suppress(psutil.Error):
        worker = psutil.Process(pid)
        for each in (*worker.children(recursive=True), worker):
            with suppress(psutil.Error):
                each.kill()


def _end_with_parent() -> None:
    """The pipe closes when the bot ends, even by SIGKILL."""
    os.read(sys.stdin.fileno(), 1)
    _kill_with_children(os.getpid())


async def _work() -> None:
    if not (line := sys.stdin.readline()).endswith("\n"):  # The bot was killed before it gave the job.
        return
    job, last_sent = json.loads(line), 0.0
    if sys.platform != "win32":  # There, a pending read of standard input blocks the loading of libraries.
        threading.Thread(target=_end_with_parent, daemon=True).start()
    settings = Settings.model_validate(job["settings"])

    def send(**message: object) -> None:
        try:
            print(json.dumps(message), flush=True)
        except BrokenPipeError:  # The bot is gone. What was embedded is kept for the next run.
            os._exit(1)

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal last_sent
        if done == total or time.monotonic() - last_sent > 0.1:
            last_sent = time.monotonic()
            send(progress=(stage, done, total))

    try:
        async with open_database(settings) as db:
            send(report=asdict(await update_here(settings, db, progress, job["refresh"])))
    except (DocentError, OSError) as error:
        send(error=str(error))


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    tune_process()
    asyncio.run(_work())
