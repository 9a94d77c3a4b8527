import asyncio

from rag import KnowledgeBase
from rag.settings import RagSettings


async def main() -> None:
    async with KnowledgeBase(RagSettings(sources=[{"path": "docs"}])) as knowledge:
        await knowledge.index()
        answer = await knowledge.ask("What do I do about a puncture?")
        print(answer.text, answer.sources)


asyncio.run(main())
