"""Reads another tool's SARIF log as findings."""

import json
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pydantic import ValidationError

from prparty.domain.prose import sentences
from prparty.domain.taxonomy import parse_kind
from prparty.reports.sarif_model import ArtifactLocation, Log, Message, Result, Rule, Run
from prparty.runtime.errors import BadInput, PastLimit
from prparty.v1.finding_pb2 import Finding, FindingSource, Severity

LARGEST_LOG = 100 * 2**20
LONGEST_TITLE = 120

_LEVELS = {"error": Severity.SEVERITY_HIGH, "warning": Severity.SEVERITY_MEDIUM}
_CVSS_BANDS = ((9, Severity.SEVERITY_CRITICAL), (7, Severity.SEVERITY_HIGH), (4, Severity.SEVERITY_MEDIUM))
_WEAKNESSES = {
    "security/injection": (74, 77, 78, 88, 89, 90, 564, 643, 943),
    "security/rce": (94, 95, 434, 502, 1336),
    "security/xss": (79, 80),
    "security/auth": (284, 285, 287, 306, 639, 862, 863),
    "security/secrets": (259, 321, 798),
    "security/path_traversal": (22, 23, 73),
    "security/ssrf": (918,),
    "security/redirect": (601,),
    "security/csrf": (352,),
    "security/crypto": (295, 326, 327, 328, 330, 338, 916),
    "security/exposure": (200, 209, 532),
    "security/dos": (400, 770, 1333),
}
_KIND_BY_WEAKNESS = {f"CWE-{number}": kind for kind, numbers in _WEAKNESSES.items() for number in numbers}
_KIND_BY_TAG = {
    "security": "security/other",
    "accessibility": "ux/a11y",
    "a11y": "ux/a11y",
    "database": "db/other",
    "documentation": "docs/other",
    "maintainability": "architecture/other",
    "testing": "tests/other",
}


def read_sarif(path: Path | str, root: Path | str = ".") -> list[Finding]:
    """Absolute paths in the log are made relative to `root`, the repository's top folder.

    A log that cannot be trusted to be whole is refused, since its silence would pass for a clean result.
    """
    findings: list[Finding] = []
    for run in _read_log(Path(path)).runs:
        if run.results is None or not all(invocation.execution_successful for invocation in run.invocations):
            raise BadInput(f"{path}: {run.tool.driver.name} reports that it did not finish")
        try:
            findings += _findings(run, Path(root).resolve())
        except (ValueError, OSError) as error:
            raise BadInput(f"{path} holds a path, a number or a text that can't be right: {error}") from None
    inside = [finding for finding in findings if not re.match(r"/|\.\./|\w:/", finding.file)]
    if findings and not inside:
        raise BadInput(f"{path}: its results are outside {Path(root).resolve()}, such as {findings[0].file}")
    return inside


def _read_log(path: Path) -> Log:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_LOG + 1)
        if len(content) > LARGEST_LOG:
            raise PastLimit(f"{path} is larger than {LARGEST_LOG >> 20} MiB")
        return Log.model_validate(json.loads(content))
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the top level"
        raise BadInput(f"{path} is not SARIF 2.1.0: {where}: {problem['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not JSON: {error}") from None


def _findings(run: Run, root: Path) -> Iterator[Finding]:
    driver = run.tool.driver
    rules = {rule.id: rule for component in (*run.tool.extensions, driver) for rule in component.rules}
    for result in filter(_is_open, run.results or ()):
        place = result.locations[0].physical_location
        if not (file := _file(place.artifact_location, run, root)):
            continue
        indexed = driver.rules[result.rule_index] if 0 <= result.rule_index < len(driver.rules) else Rule()
        finding = _described(result, rules.get(result.rule_id or "", indexed), driver.name)
        finding.file = file
        finding.line_start = max(place.region.start_line, 1)
        finding.line_end = max(place.region.end_line, finding.line_start)
        yield finding


def _is_open(result: Result) -> bool:
    suppressed = any(suppression.status == "accepted" for suppression in result.suppressions or ())
    return bool(result.locations) and result.kind == "fail" and result.baseline_state != "absent" and not suppressed


def _file(location: ArtifactLocation, run: Run, root: Path) -> str:
    if not location.uri and 0 <= location.index < len(run.artifacts):
        location = run.artifacts[location.index].location
    if not location.uri:
        return ""
    path = _uri_path(location.uri)
    base = run.original_uri_base_ids.get(location.uri_base_id, ArtifactLocation())
    full = Path(root, _uri_path(base.uri), path)
    for candidate in (full, full.parent.resolve() / full.name):  # the tool may have seen the root through a link
        if candidate.is_relative_to(root):
            return posixpath.normpath(candidate.relative_to(root).as_posix())
    return posixpath.normpath(path)  # a base from another machine: the path beneath it still holds


def _uri_path(uri: str) -> str:
    path = unquote(urlsplit(uri).path if uri.startswith("file:") else uri)
    return path.replace("\\", "/").replace("\0", "")


def _described(result: Result, rule: Rule, tool: str) -> Finding:
    name = result.rule_id or rule.id or "result"
    text = _text(result.message, rule) or rule.short_description.text or name
    tags = " ".join((*rule.properties.tags, *result.properties.tags)).lower()
    references = list(dict.fromkeys(f"CWE-{number}" for number in re.findall(r"cwe-0*(\d+)", tags)))
    score = _security_score(result, rule)
    kinds = [*map(_KIND_BY_WEAKNESS.get, references), *map(_KIND_BY_TAG.get, tags.split())]
    category, subcategory = parse_kind(next(filter(None, kinds), "security/other" if score else "correctness/other"))
    by_level = _LEVELS.get(result.level or rule.default_configuration.level, Severity.SEVERITY_LOW)
    by_score = next((severity for least, severity in _CVSS_BANDS if score >= least), Severity.SEVERITY_LOW)
    title = next(iter(sentences(text)), name).rstrip(".")
    advice = f"Follow {tool}'s advice for `{name}`" + (f" at {rule.help_uri}" if rule.help_uri else ".")
    return Finding(
        source=FindingSource.FINDING_SOURCE_RULE,
        rule=f"{'-'.join(tool.lower().split())}/{name}",
        category=category,
        subcategory=subcategory,
        severity=by_score if score else by_level,
        title=title if len(title) <= LONGEST_TITLE else title[: LONGEST_TITLE - 1] + "…",
        explanation=text,
        suggested_fix=next((fix.description.text for fix in result.fixes if fix.description.text), advice),
        references=references,
        validated=True,
        confidence=1.0,
    )


def _text(message: Message, rule: Rule) -> str:
    text = message.text or rule.message_strings.get(message.id, Message()).text
    arguments = {str(index): argument for index, argument in enumerate(message.arguments)}
    return re.sub(r"\{(\d+)\}", lambda match: arguments.get(match[1], match[0]), text)


def _security_score(result: Result, rule: Rule) -> float:
    try:
        return float(result.properties.security_severity or rule.properties.security_severity or 0)
    except ValueError:  # some tools put a word there, and then the level decides
        return 0
