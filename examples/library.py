import asyncio

from rag import KnowledgeBase
from rag.settings import RagSettings


async def main() -> None:
    async with KnowledgeBase(RagSettings(sources=[{"path": "docs"}])) as knowledge:
        await knowledge.index()
        answer = await knowledge.ask("What do I do about a puncture?")
        print(answer.text, answer.sources)


if __name__ == "__main__":  # Files are parsed in a child process, which imports this script.
    asyncio.run(main())
