"""Time and memory of the real command on mtrag-govt, beside the peer. Run it on an idle machine."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench.suites import read_rows
from bench.workspace import parser, project

_DOCENT = [sys.executable, str(Path(__file__).parents[1] / "main.py")]


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: int
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes} MB"


def docent(folder: Path, *arguments: str, lines: str = "", **environment: str) -> Measured:
    with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as output:
        given.write(lines)
        given.seek(0)
        start = time.perf_counter()
        process = subprocess.Popen(
            [*_DOCENT, *arguments], cwd=folder, stdin=given, stdout=output, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit(f"docent {' '.join(arguments)} failed")
        output.seek(0)
        return Measured(seconds, usage.ru_maxrss // 1024, output.read())


def fastest_of_three(folder: Path, *arguments: str) -> Measured:
    return min((docent(folder, *arguments) for _ in range(3)), key=lambda each: each.seconds)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--peer", type=Path, help="the Python of the peer's environment")
    arguments.add_argument("--limit", type=int, default=40)
    arguments.add_argument("--short", action="store_true", help="only the first indexing and the questions")
    options = arguments.parse_args()
    suite, folder = options.data / "mtrag-govt", options.work / "speed"
    shutil.rmtree(folder, ignore_errors=True)
    project(suite, folder)
    indexing = docent(folder, "index")
    print(f"first indexing: {indexing}")
    questions = [row for row in read_rows(suite, "questions") if row["relevant"]][: options.limit]
    asked = docent(folder, "ask", "--json", lines="\n".join(map(json.dumps, questions)))
    median = statistics.median(json.loads(line)["timings_ms"]["total"] for line in asked.output.splitlines())
    print(f"median question: {median:.0f} ms, {asked.megabytes} MB")
    translated = [row for name in ("xquad-es", "xquad-zh") for row in read_rows(options.data / name, "questions")[:20]]
    mixed = docent(folder, "ask", "--json", lines="\n".join(map(json.dumps, questions + translated)))
    times = [json.loads(line)["timings_ms"]["total"] for line in mixed.output.splitlines()[len(questions) :]]
    print(f"then in Spanish and Chinese: {statistics.median(times):.0f} ms, {mixed.megabytes} MB")
    print(f"cold ask: {fastest_of_three(folder, 'ask', questions[0]['question'])}")

    if options.peer:
        command = [options.peer, options.data / "peer.py", suite, "--limit", str(options.limit)]
        peer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1])
        print(f"peer: {peer}")
        print(f"questions are {peer['tuned']['median_ms'] / median:.1f}x as fast")
        print(f"indexing is {peer['index_s'] / indexing.seconds:.1f}x as fast")
    if not options.short:
        reindexing_and_first_start(options.data, options.work)


def reindexing_and_first_start(data: Path, work: Path) -> None:
    large = work / "mtrag-fiqa"
    project(data / large.name, large)
    docent(large, "index")
    print(f"reindex of {large.name}, nothing changed: {fastest_of_three(large, 'index')}")
    (large / "docs" / "added.md").write_text("One more page.")
    docent(large, "index")
    (large / "docs" / "added.md").write_text("The same page, edited.")
    print(f"reindex of {large.name}, one file changed: {docent(large, 'index')}")
    (large / "docs" / "added.md").unlink()

    for language in ("en", "pt"):
        with tempfile.TemporaryDirectory() as empty:
            project(data / "cloud-small", Path(empty), f'language = "{language}"')
            # The models are converted again, from the files that were already downloaded.
            hub = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
            first = docent(Path(empty), "ask", "What is a bucket?", XDG_CACHE_HOME=empty, HF_HOME=hub)
            print(f"first start, {language}: {first}")


if __name__ == "__main__":
    main()
