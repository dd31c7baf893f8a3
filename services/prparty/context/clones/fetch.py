"""One fetch into a bare clone, from exactly the URL that was allowed."""

import hashlib
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from prparty.context.clones.cache import discard, size_of
from prparty.context.clones.settings import CloneSettings
from prparty.context.git import WITHOUT_USER_SETTINGS, Git
from prparty.context.limits import MEGABYTE
from prparty.context.remote_url import RemoteUrl
from prparty.runtime.errors import BadInput, PastLimit, PermissionDenied, PrPartyError, Unavailable

_SETTINGS = {
    "http.followRedirects": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
    "credential.helper": "",
    "fetch.unpackLimit": "1",  # one pack is quicker to write and to measure than loose objects
    "fetch.uriProtocols": "",
    "transfer.bundleURI": "false",
}
_MOST_PACKS = 50
_WATCH_SECONDS = 0.25


def clone_git(repository: Path, environment: dict[str, str] | None = None) -> Git:
    """The server's own git settings could rewrite a URL or add a credential, so none are read."""
    isolated = {"GIT_DIR": str(repository), "GIT_CONFIG_COUNT": "0", "HOME": str(repository), "SSH_ASKPASS": ""}
    return Git(repository, WITHOUT_USER_SETTINGS | isolated | (environment or {}))


def local_ref(revision: str) -> str:
    """Hashed, because the remote's `fix` and `fix/typo` could not both be files here."""
    return f"refs/fetched/{hashlib.sha256(revision.encode()).hexdigest()[:32]}"


def fetch(repository: Path, url: RemoteUrl, revisions: Sequence[str], settings: CloneSettings, lock: int) -> None:
    """Git shares the clone's fetch lock, so a fetch that outlives this process still keeps the next one out."""
    is_new = not (repository / "HEAD").exists()
    if is_new:
        discard(repository)
        repository.mkdir()
    _remove_leftovers(repository)
    with clone_git(repository, {"GIT_ALLOW_PROTOCOL": url.scheme}) as git:
        if is_new:
            git.run("init", "--quiet", "--bare", "--template=")
        git.settings |= _SETTINGS
        if authorization := settings.authorization(url):
            git.settings[f"http.{url.origin}/.extraHeader"] = f"Authorization: {authorization}"
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        refspecs = [f"+{revision}:{local_ref(revision)}" for revision in revisions]
        try:
            process = git.start("fetch", *options, "--", str(url), *refspecs, detached_with=lock).process
            complaint = _watch(process, repository, settings)
            if process.returncode:
                raise _error(complaint, url, revisions)
        except PrPartyError:
            _remove_leftovers(repository)
            if is_new:
                discard(repository)
            raise
        if len(list(repository.glob("objects/pack/*.pack"))) > _MOST_PACKS:
            git.run("repack", "-a", "-d", "-k", "-q", "-n", "--no-write-bitmap-index")


def _watch(process: "subprocess.Popen[bytes]", repository: Path, settings: CloneSettings) -> str:
    """Waits for git, and ends it and its helpers past the limit of size or time."""
    ends_at = time.monotonic() + settings.clone_timeout
    try:
        while True:
            stderr = None
            with suppress(subprocess.TimeoutExpired):
                stderr = process.communicate(timeout=_WATCH_SECONDS)[1]
            if size_of(repository) > settings.clone_megabytes * MEGABYTE:
                discard(repository)
                raise PastLimit(
                    f"the repository is larger than {settings.clone_megabytes} MiB (PRPARTY_CLONE_MEGABYTES)"
                )
            if stderr is not None:
                return stderr.decode(errors="replace")
            if time.monotonic() > ends_at:
                raise Unavailable(f"the fetch took more than {settings.clone_timeout:g} s (PRPARTY_CLONE_TIMEOUT)")
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _remove_leftovers(repository: Path) -> None:
    """What a fetch that was killed leaves behind would block or bloat the next."""
    for pattern in ("*.lock", "refs/fetched/*.lock", "objects/pack/tmp_*", "objects/pack/*.keep"):
        for leftover in repository.glob(pattern):
            leftover.unlink(missing_ok=True)


def _error(complaint: str, url: RemoteUrl, revisions: Sequence[str]) -> PrPartyError:
    """Git's own words stay out, because they repeat whatever the server sent."""

    def says(*phrases: str) -> bool:
        return any(phrase in complaint for phrase in phrases)

    if says("couldn't find remote ref", "not our ref", "unadvertised object"):
        named = [revision for revision in revisions if f" {revision}\n" in complaint] or revisions
        return BadInput(
            f"{url} has no revision {' or '.join(map(repr, named))}; give a branch, a ref or a full commit id"
        )
    if says("could not read Username", "Authentication failed", "error: 401", "error: 403"):
        return PermissionDenied(
            f"{url.host} refused access to {url.path[1:]}; check the name and PRPARTY_GIT_CREDENTIALS"
        )
    if says("' not found", "error: 404", "is this a git repository"):
        return BadInput(f"there is no repository at {url}")
    if says("error: 30"):
        return BadInput(f"{url} redirects, and redirects are not followed; give its exact clone URL")
    if says("certificate", "SSL"):
        return Unavailable(f"the TLS connection to {url.host} failed; GIT_SSL_CAINFO names a private authority")
    if says("No space left"):
        return Unavailable("the disk that holds the clones is full")
    return Unavailable(f"could not fetch from {url.host}")
