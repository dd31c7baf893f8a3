"""What a test does to a pull request, and sees on it, whichever forge holds it."""

from dataclasses import dataclass

BASE = {"README.md": "A shop.\n", "shop/users.py": "def count(users):\n    return len(users)\n"}
# The fault is on line 6.
FAULT = {
    "shop/users.py": BASE["shop/users.py"]
    + "\n\ndef find(cursor, request):\n"
    + "    cursor.execute(f\"SELECT id FROM users WHERE name = '{request.args['name']}'\")\n"
}
FIX = {
    "shop/users.py": BASE["shop/users.py"]
    + "\n\ndef find(cursor, request):\n"
    + "    cursor.execute(\"SELECT id FROM users WHERE name = %s\", (request.args['name'],))\n"
}
UNRELATED = {"NOTES.md": "Users have names.\n"}
BOT, MAINTAINER, STRANGER = "bot", "maintainer", "stranger"
SECRET = "a-secret-for-the-webhook"


@dataclass
class Note:
    id: int
    author: str
    body: str
    path: str = ""  # empty on the conversation
    line: int = 0
    start_line: int = 0
    thread: int = 0
    resolved: bool = False


class Project:
    """A forge adds `url`, `env`, `notes`, `status()`, `say(author, body, reply_to)` and `push(files)`."""

    @property
    def inline(self):
        return [note for note in self.notes if note.author == BOT and note.path]

    @property
    def summary(self):
        [only] = [note for note in self.notes if note.author == BOT and not note.path]
        return only
