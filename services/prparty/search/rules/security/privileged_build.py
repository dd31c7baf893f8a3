from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.domain.secret_names import names_secret
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange

_USER = regex(r"(?im)^(?:FROM\b|USER[ \t]+([^\s:]+))")
_BAKED = regex(r"(?i)\s*ENV\s+(\w+)[= ]\"?\$\{?\w")
_WRITE_ALL = regex(r"\s*permissions:\s*write-all")
_DROPS_PRIVILEGES = regex(r"gosu|su-exec|setpriv|runuser|nonroot|unprivileged|PUID|s6-|supervisor|(?i:entrypoint\.sh)")
_FOR_BROWSERS = regex(r"PUBLIC|^VITE_|^REACT_APP_")


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted or file.path.startswith("docs/"):
        return
    if file.after.language == "dockerfile":
        yield from _root_user(file)
    last_stage = max((n for n, line in enumerate(file.after.document.lines, 1) if line[:5] == "FROM "), default=0)
    old = {line.strip() for _, line in file.removed}
    for number, line in file.added:
        baked = _BAKED.match(line)
        if line.strip() in old:
            continue
        if baked and names_secret(baked[1]) and not _FOR_BROWSERS.search(baked[1]) and number > last_stage > 0:
            yield Hit(
                number,
                title=f"`{baked[1]}` is stored in the image",
                explanation="`ENV` values stay in the image's configuration, where anyone who pulls it can read them.",
                fix="Use `RUN --mount=type=secret` for the build, or set the variable when the container starts.",
                kind="security/secrets",
            )
        elif _WRITE_ALL.match(line):
            yield Hit(
                number,
                title="The workflow's token may write to everything",
                explanation="Any step or action in it can then push code, publish packages and edit releases.",
                fix="List only the permissions that the job needs.",
                severity="low",
            )


def _root_user(file: FileChange) -> Iterator[Hit]:
    was, now = (["", *_USER.findall(text)][-1] for text in (file.source.before, file.source.after))
    if was not in ("", "root", "0") and now in ("", "root", "0") and not _DROPS_PRIVILEGES.search(file.source.after):
        lines = [number for number, line in file.added if _USER.match(line)]
        gaps = [file.before.line_map.follow(n) for n, line in file.removed if _USER.match(line)]
        stages = [n for n, line in enumerate(file.after.document.lines, 1) if line[:5] == "FROM "]
        yield Hit(
            max([1, *lines, *gaps, *stages]),
            title=f"The container no longer runs as `{was}`",
            explanation="Unless its base image says otherwise it runs as root, so a hole in the service gives control "
            "of the whole container.",
            fix=f"End the last stage with `USER {was}`.",
        )


RULE = Rule(
    id="privileged-build",
    kind="security/config",
    severity="medium",
    about="""An image or a workflow carries more power than it needs.

    It reports a container that goes back to running as root, a build secret kept in the final image with `ENV`, and,
    as low, `permissions: write-all`. An image that always ran as root is left alone.""",
    check=EachFile(check),
    languages={"dockerfile", "workflow"},
    whole_files=True,
    references=("CWE-250",),
    fires=(
        Example(".github/workflows/ci.yml", "on: push\npermissions: write-all"),
        Example("Dockerfile", "FROM node\nCMD serve", before="FROM node\nUSER node\nCMD serve"),
        Example("Dockerfile", "FROM node\nARG NPM_TOKEN\nENV NPM_TOKEN=$NPM_TOKEN"),
    ),
    near_misses=(Example("Dockerfile", "FROM node\nUSER root\nRUN setup\nUSER node", before="FROM node\nUSER node"),),
)
