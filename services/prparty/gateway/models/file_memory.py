"""Remembered answers for the command line: one small file each, with the least recently used removed."""

import os
import random
import zlib
from contextlib import suppress
from pathlib import Path

_MOST_ANSWERS = 20_000  # of about a kilobyte each
_ANSWERS_PER_SWEEP = 200


class FileMemory:
    """The files are so small that a thread would cost more than it saves."""

    def __init__(self, folder: Path, most_answers: int = _MOST_ANSWERS) -> None:
        self._folder, self._most_answers = folder, most_answers

    async def recall(self, key: str) -> bytes | None:
        file = self._folder / key
        try:
            answer = zlib.decompress(file.read_bytes())  # its checksum tells a damaged or half-written file
            os.utime(file)
        except (FileNotFoundError, zlib.error):
            return None
        return answer

    async def remember(self, key: str, answer: bytes) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # answers quote private code
        (self._folder / key).write_bytes(zlib.compress(answer))
        # By chance, because most processes write only a few answers.
        if random.random() * _ANSWERS_PER_SWEEP * self._most_answers <= _MOST_ANSWERS:
            self._sweep()

    def _sweep(self) -> None:
        with suppress(FileNotFoundError):  # another process is sweeping too
            newest_first = sorted(self._folder.iterdir(), key=lambda file: -file.stat().st_mtime_ns)
            for file in newest_first[self._most_answers :]:
                file.unlink()
