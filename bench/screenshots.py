"""Whether a screenshot leads to the same page as its error typed out, and what reading it costs.

python -m bench.screenshots [folder to save the pictures in]
"""

# ruff: noqa: E501

import asyncio
import io
import statistics
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import psutil
from PIL import Image, ImageDraw, ImageFont

from bot.core.process import tune_process
from rag.text import words

# Each page's title and advice, and the message that a member sees. The pages do not quote the messages whole.
CASES = [
    ("Ports", "If the address is in use, another program has the port. Change `listen`.", "Error: listen EADDRINUSE: address already in use :::8443"),
    ("File permissions", "Run chown on the data folder if access to it is denied.", "EACCES: permission denied, open '/var/lib/luma/state.db'"),
    ("SSH keys", "Add your public key to your account before you clone.", "git@example.org: Permission denied (publickey)."),
    ("Certificates", "Renew a TLS certificate before it expires.", "x509: certificate has expired or is not yet valid"),
    ("Private authorities", "Trust your own CA, or verifying a self-signed issuer fails.", "SSL verify failed: unable to get local issuer certificate"),
    ("Disk space", "Prune old snapshots when the device is full.", "write /data/blocks/00412.dat: no space left on device"),
    ("Memory", "Raise the heap size if the server runs out of memory.", "java.lang.OutOfMemoryError: Java heap space"),
    ("Database connection", "Start PostgreSQL first, or it refuses connections.", "could not connect to server: Connection refused. Is the server running on port 5432?"),
    ("Locked database", "Only one process may hold the SQLite lock.", "sqlite3.OperationalError: database is locked"),
    ("Python packages", "Install the client module with pip in your environment.", "ModuleNotFoundError: No module named 'luma_client'"),
    ("Windows runtime", "A missing DLL means that the Visual C++ runtime is not installed.", "The code execution cannot proceed because VCRUNTIME140.dll was not found. Reinstalling the program may fix this problem."),
    ("Opening on macOS", "Allow an app from an unverified developer under Privacy & Security.", "Luma cannot be opened because the developer cannot be verified."),
    ("Signing in", "A session lasts 30 days. Then sign in again.", "Your session has ended. Please sign in again to continue."),
    ("Rate limits", "The API allows 60 requests a minute, then answers 429.", "HTTP 429 Too Many Requests: retry after 37 seconds"),
    ("Wallet balance", "You need funds for the amount and the fee.", "Insufficient funds for this transaction and its network fee."),
    ("Wallet passphrase", "A lost passphrase cannot be recovered without a backup.", "The passphrase entered for the wallet decryption was incorrect."),
    ("Name resolution", "Check your DNS settings if a host name does not resolve.", "curl: (6) Could not resolve host: updates.example.org"),
    ("Graphics drivers", "Update your driver: the game needs OpenGL 4.3.", "GLFW error 65542: WGL: The driver does not appear to support OpenGL"),
    ("Client versions", "The client and the server must run the same release.", "Outdated client! Please use 1.20.4 to join this server."),
    ("Config syntax", "Indent YAML with spaces. A tab or a stray colon breaks a mapping.", "yaml: line 14: mapping values are not allowed in this context"),
]  # fmt: skip
_SHELL = ["ann@box:~/luma$ ls", "README.md  bin  config.yml  data  logs", "ann@box:~/luma$ ./bin/luma start"]
_LOG = ["[12:04:31] Loading settings from config.yml", "[12:04:32] Starting 4 workers"]


def _font(name: str, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    try:
        return ImageFont.truetype(name, size)
    except OSError:
        return ImageFont.load_default(size)


def terminal(lines: list[str], *, dark: bool = True, size: int = 15) -> Image.Image:
    picture = Image.new("RGB", (size * 54, (len(lines) + 3) * size * 3 // 2), "#1e1e1e" if dark else "#fdf6e3")
    draw, font = ImageDraw.Draw(picture), _font("DejaVuSansMono.ttf", size)
    for row, line in enumerate(lines):
        draw.text((4, 4 + row * size * 4 // 3), line, "#cccccc" if dark else "#586e75", font)
    return picture


def dialog(message: str, *, dark: bool, size: int) -> Image.Image:
    """On a whole screen, over a window with menus."""
    ink, paper = ("#eeeeee", "#2b2d31") if dark else ("#111111", "#f3f3f3")
    picture = Image.new("RGB", (1920, 1080), "#16324f" if dark else "#9db8d2")
    draw, font = ImageDraw.Draw(picture), _font("DejaVuSans.ttf", size)
    for at, name in enumerate(["File", "Edit", "View", "Tools", "Help"]):
        draw.text((20 + at * 80, 10), name, ink, font)
    for at, name in enumerate(["Overview", "Wallet", "Servers", "Settings"]):
        draw.text((20, 90 + at * 44), name, ink, font)
    draw.rounded_rectangle((660, 400, 1260, 640), 8, paper, "grey")
    draw.text((680, 412), "Luma Desktop", ink, font)
    draw.ellipse((684, 470, 724, 510), "#d83b3b")
    draw.multiline_text((745, 470), textwrap.fill(message, 48), ink, font, spacing=6)
    for left, name in ((1020, "OK"), (1140, "Cancel")):
        draw.rectangle((left, 588, left + 100, 622), outline="grey")
        draw.text((left + 22, 595), name, ink, font)
    return picture


def as_jpeg(picture: Image.Image, quality: int = 60) -> bytes:
    """As a chat app passes it on."""
    picture.thumbnail((1280, 1280))
    picture.save(data := io.BytesIO(), "JPEG", quality=quality)
    return data.getvalue()


def screenshots() -> list[tuple[str, bytes]]:
    found = []
    for number, (_, _, message) in enumerate(CASES):
        dark, size, quality = number % 2 == 0, (13, 15, 18)[number % 3], (40, 60, 80, 60)[number // 2 % 4]
        lines = [*_SHELL, *_LOG, *textwrap.wrap(message, 84), "ann@box:~/luma$"]
        found.append((message, as_jpeg(terminal(lines, dark=dark, size=size), quality)))
        found.append((message, as_jpeg(dialog(message, dark=not dark, size=size + 2), quality)))
    return found


async def measure(folder: Path, pictures: list[tuple[str, bytes]]) -> None:
    from bot.cli.config import load_settings
    from bot.core.app import open_app
    from rag import Question, no_progress, read_picture

    (folder / "docs").mkdir()
    for number, (title, advice, _) in enumerate(CASES):
        (folder / "docs" / f"{number}.md").write_text(f"# {title}\n\n{advice}\n")
    (folder / "config.toml").write_text('[[sources]]\npath = "docs"\n')
    async with open_app(load_settings(folder / "config.toml")) as app:
        await app.indexing.run(no_progress)
        others, start = set(psutil.Process().children()), time.perf_counter()
        await read_picture(pictures[0][1])
        print(f"first picture, with the reader's start: {time.perf_counter() - start:.1f} s")
        reader = max(set(psutil.Process().children()) - others, key=lambda child: child.memory_info().rss)
        same, whole, seconds, spent = 0, 0, [], sum(reader.cpu_times()[:2])
        for message, data in pictures:
            start, text = time.perf_counter(), (await read_picture(data)).text
            seconds.append(time.perf_counter() - start)
            typed, shown = [(await app.knowledge.ask(Question(each))).retrieved[:1] for each in (message, text)]
            same += bool(typed) and typed == shown
            whole += set(words(message)) <= set(words(text))
            if not typed or typed != shown:
                print(f"differs: {message!r} was read as {text!r}")
        spent = (sum(reader.cpu_times()[:2]) - spent) / len(pictures)
        print(f"the same first page: {same} of {len(pictures)}; every word of the message read: {whole}")
        print(f"a picture: median {statistics.median(seconds):.2f} s, most {max(seconds):.2f} s, {spent:.2f} s of CPU")
        print(f"the reader's peak memory: {_peak_megabytes(reader):.0f} MB")
        print(
            f"loaded in the bot's process: {sorted(sys.modules.keys() & {'rapidocr', 'cv2'}) or 'none of the reader'}"
        )


def _peak_megabytes(process: psutil.Process) -> float:
    """On Linux."""
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def main() -> None:
    tune_process()
    pictures = screenshots()
    for number, (_, data) in enumerate(pictures if sys.argv[1:] else []):
        Path(sys.argv[1], f"{number}.jpg").write_bytes(data)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), pictures))


if __name__ == "__main__":
    main()
