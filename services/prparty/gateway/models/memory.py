"""Where model answers are remembered between runs."""

from typing import Protocol


class AnswerMemory(Protocol):
    async def recall(self, key: str) -> bytes | None: ...

    async def remember(self, key: str, answer: bytes) -> None: ...
