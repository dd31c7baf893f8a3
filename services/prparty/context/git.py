"""The git command, run so that nothing in a repository's files or settings can start a program."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self, cast

from prparty.context.text import encode_path
from prparty.runtime.deadlines import checkpoint
from prparty.runtime.errors import BadInput, Unavailable

_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.attributesFile": os.devnull,
    "submodule.recurse": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "none",  # a partial clone would otherwise fetch, with the commands that it configures
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ATTR_NOSYSTEM": "1",
    "LC_ALL": "C",
}
# The user's own settings say which directories are safe and which files are ignored.
_USER_SETTINGS = ("GIT_CONFIG", "GIT_CEILING_DIRECTORIES", "GIT_EXEC_PATH", "GIT_SSL_CA")
# Git sets these for a hook, such as the index of `git commit -a`. They describe the current directory only.
_HOOK_STATE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES")
WITHOUT_USER_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_PARAMETERS": ""}
_POLL_SECONDS = 0.2


class TooLarge(Exception):
    """A file is larger than its reader allows."""

    START_BYTES = 8_000  # enough to tell a binary or a generated file

    def __init__(self, start: bytes) -> None:
        self.start = start


@dataclass(frozen=True)
class GitObject:
    id: str
    kind: str
    content: bytes


class Command:
    """A git process that runs while its caller does other work."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.process = process
        self._streams: tuple[bytes, bytes] | None = None

    def output(self, allow: tuple[int, ...] = (0,)) -> bytes:
        while self._streams is None:
            checkpoint()
            with suppress(subprocess.TimeoutExpired):
                self._streams = self.process.communicate(timeout=_POLL_SECONDS)
        if self.process.returncode not in allow:
            raise BadInput(_complaint(self._streams[1]))
        return self._streams[0]

    def stop(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError):
            self.process.__exit__(None, None, None)


class Git:
    """Runs git in one directory. Leaving the `with` block ends every process that it started."""

    def __init__(self, directory: Path, environment: Mapping[str, str] | None = None) -> None:
        self.directory = directory
        self.settings = dict(_SETTINGS)
        kept = _USER_SETTINGS + (_HOOK_STATE if _is_current(directory) else ())
        inherited = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name.startswith(kept)}
        self._environment = inherited | _ENVIRONMENT | dict(environment or {})
        self._running = ExitStack()
        self._objects: Command | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def start(self, *arguments: str, stdin: int = subprocess.DEVNULL, detached_with: int | None = None) -> Command:
        """Given a descriptor to keep open, git gets a process group of its own."""
        try:
            process = subprocess.Popen(
                ["git", *arguments],
                cwd=self.directory,
                env=self._environment | self._settings_as_variables(),
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=detached_with is not None,
                pass_fds=() if detached_with is None else (detached_with,),
            )
        except FileNotFoundError:
            raise Unavailable("git is not installed, or is not on the PATH") from None
        command = Command(process)
        self._running.callback(command.stop)
        return command

    def run(self, *arguments: str, allow: tuple[int, ...] = (0,)) -> bytes:
        return self.start(*arguments).output(allow)

    def read(self, name: str, limit: int) -> GitObject | None:
        """The object that a name such as `main^{commit}` or `HEAD:README.md` stands for.

        One process serves every read. Names reach it on standard input, where none can be taken for an option.
        """
        checkpoint()
        if any(character in name for character in "\n\r\0"):
            return None
        reader = self._objects = self._objects or self.start("cat-file", "--batch", stdin=subprocess.PIPE)
        questions, answers = cast(IO[bytes], reader.process.stdin), cast(IO[bytes], reader.process.stdout)
        with suppress(BrokenPipeError):
            questions.write(encode_path(name) + b"\n")
            questions.flush()
        header = answers.readline()
        if header.endswith((b" missing\n", b" ambiguous\n", b" submodule\n")):
            return None
        if not header:
            self._objects = None
            raise BadInput(_complaint(cast(IO[bytes], reader.process.stderr).read()))
        object_id, kind, size = header.decode().split()
        if int(size) > limit:
            self._objects = None
            start = answers.read(min(limit, TooLarge.START_BYTES))
            reader.stop()  # quicker than reading to the object's end
            raise TooLarge(start)
        return GitObject(object_id, kind, answers.read(int(size) + 1)[:-1])

    def switch_off_filters(self) -> None:
        """Git runs a file's clean filter when it looks at the working tree, and has no one switch against that."""
        for key in self.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", allow=(0, 1)).split(b"\0")[
            :-1
        ]:
            driver = os.fsdecode(key).rpartition(".")[0]
            self.settings |= {f"{driver}.{step}": "" for step in ("clean", "smudge", "process", "required")}

    def _settings_as_variables(self) -> dict[str, str]:
        """Unlike `-c`, variables can hold any key and are hidden from other users of the machine."""
        inherited = int(self._environment.get("GIT_CONFIG_COUNT") or 0)
        variables = {"GIT_CONFIG_COUNT": str(inherited + len(self.settings))}
        for index, (key, value) in enumerate(self.settings.items(), inherited):
            variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return variables


def _is_current(directory: Path) -> bool:
    return any(name in os.environ for name in _HOOK_STATE) and directory.samefile(".")


def _complaint(stderr: bytes) -> str:
    text = stderr.decode(errors="replace")
    if "promisor remote" in text or "lazy fetching" in text:
        return "this partial clone lacks files; check out the head and run `git diff BASE HEAD` to fetch them"
    lines = text.strip().splitlines() or ["it ended with no message"]
    cause = next((line for line in lines if line.startswith("fatal: ")), lines[-1])
    return f"git: {cause.removeprefix('fatal: ')}"
