import asyncio
import os
import sys
from pathlib import Path

# In a process of its own, because pytest replaces the warning filters.
DROP_CALLS = """
import asyncio, contextlib, gc
from rag.models.chat import ChatModel
from rag.settings import LlmSettings
from rag.types import Trace

async def main():
    server = await asyncio.start_server(lambda reader, writer: None, "127.0.0.1", 0)
    address = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    settings = LlmSettings(model="openai/small", api_base=address, context_tokens=2048, price=(0, 0))
    model = ChatModel(settings, "planning", None)
    for step in range(9):
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(model.complete_json("system", "user", 10, Trace()), 0.001 * 2**step)

asyncio.run(main())
gc.collect()
"""


async def test_a_call_dropped_before_it_is_sent_prints_no_warning():
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", DROP_CALLS, cwd=Path(__file__).parents[3], stderr=asyncio.subprocess.PIPE
    )
    _, errors = await process.communicate()
    assert process.returncode == 0, errors.decode()
    assert "never awaited" not in errors.decode()


async def test_the_libraries_are_told_not_to_call_home_before_they_load():
    """It records the switches as each library is about to load, and stops there."""
    script = """
import os, sys
class Watch:
    def find_spec(self, name, *_):
        if name in ("onnxruntime", "litellm", "huggingface_hub"):
            print(*map(os.environ.get, ("ORT_DISABLE_TELEMETRY", "LITELLM_OFFLINE_MODE", "HF_HUB_DISABLE_TELEMETRY")))
            sys.exit()
sys.meta_path.insert(0, Watch())
__import__(sys.argv[1])
"""
    bare = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "LITELLM_", "HF_HUB_"))}
    for module in ("onnx.local", "provider", "onnx.download"):
        command = (sys.executable, "-c", script, f"rag.models.{module}")
        process = await asyncio.create_subprocess_exec(
            *command, cwd=Path(__file__).parents[3], env=bare, stdout=asyncio.subprocess.PIPE
        )
        assert (await process.communicate())[0].split() == [b"1", b"true", b"1"], module
