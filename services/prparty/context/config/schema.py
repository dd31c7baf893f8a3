"""What `.prparty.toml` may hold. docs/configuration.md describes it for users."""

import json
import tomllib
from typing import Annotated, Any, Literal, Self

from ast_grep_py import SgRoot
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from prparty.domain.taxonomy import parse_kind
from prparty.domain.words import from_word
from prparty.search.engine.registry import built_in_rules
from prparty.syntax.grammars import GRAMMARS
from prparty.v1 import change_pb2
from prparty.v1.finding_pb2 import Severity

# Even on an empty file, a deep pattern overflows ast-grep's stack, and `matches` that fan out take exponential time.
_MATCHER_CHARACTERS = 4_000
_REFERENCES = 24

_any_case = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


def _known_language(language: str) -> str:
    if language not in GRAMMARS:
        raise ValueError(f"{language!r} is not one of {', '.join(sorted(GRAMMARS))}")
    return language


def _known_kind(kind: str) -> str:
    kind = kind if "/" in kind else f"{kind}/other"
    parse_kind(kind)
    return kind


Patterns = list[Annotated[str, Field(max_length=500)]]
SeverityWord = Literal["low", "medium", "high", "critical"]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _CustomRule(_Table):
    id: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._/-]{0,79}$")
    language: Annotated[str, _any_case, AfterValidator(_known_language)]
    title: str = Field(min_length=1)
    explanation: str = ""
    fix: str = ""
    kind: Annotated[str, _any_case, AfterValidator(_known_kind)] = "correctness/other"
    severity: Annotated[SeverityWord, _any_case] = "medium"
    paths: Patterns = []
    pattern: str | None = None
    rule: dict[str, Any] | None = None
    constraints: dict[str, Any] | None = None
    utils: dict[str, Any] | None = None

    @property
    def matcher_json(self) -> str:
        matcher = {"rule": self.rule or {"pattern": self.pattern}, "constraints": self.constraints, "utils": self.utils}
        return json.dumps({key: value for key, value in matcher.items() if value}, default=str)

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        if bool(self.pattern) == bool(self.rule):
            raise ValueError("give either `pattern` or `rule`")
        if len(self.matcher_json) > _MATCHER_CHARACTERS or self.matcher_json.count('"matches":') > _REFERENCES:
            raise ValueError(
                f"it has more than {_MATCHER_CHARACTERS:,} characters or {_REFERENCES} `matches`; split it"
            )
        try:
            SgRoot("", GRAMMARS[self.language].parser).root().find(json.loads(self.matcher_json))
        except Exception as error:  # ast-grep raises the bare class for a misspelt key
            raise ValueError(f"ast-grep refuses {self.id!r}: {' '.join(str(error).split())[:300]}") from None
        return self

    def message(self) -> change_pb2.CustomRule:
        category, subcategory = parse_kind(self.kind)
        return change_pb2.CustomRule(
            **self.model_dump(include={"id", "language", "title", "explanation", "fix", "paths"}),
            matcher_json=self.matcher_json,
            category=category,
            subcategory=subcategory,
            severity=from_word(Severity, self.severity),
        )


class _Guidance(_Table):
    text: str = Field(min_length=1)
    paths: Patterns = ["*"]


class _Config(_Table):
    ignore: Patterns = []
    rules: dict[str, Annotated[Literal["off", SeverityWord], _any_case]] = {}
    custom_rules: list[_CustomRule] = Field(default=[], max_length=200)
    guidance: list[_Guidance] = []

    @model_validator(mode="after")
    def _ids_are_known(self) -> Self:
        known = {rule.id for rule in built_in_rules()} if self.rules or self.custom_rules else set()
        for index, rule in enumerate(self.custom_rules):
            if rule.id in known:
                raise ValueError(f"custom_rules[{index}].id: another rule is called {rule.id!r}")
            known.add(rule.id)
        if unknown := [name for name in self.rules if name not in known]:
            raise ValueError(f"rules.{unknown[0]}: there is no such rule; `prparty rules` lists them")
        return self


def parse_config(text: str) -> change_pb2.RepositoryConfig:
    """Raises ValueError with one line that names the key, or the line of a syntax error."""
    try:
        config = _Config.model_validate(tomllib.loads(text))
    except RecursionError:
        raise ValueError("its values are nested too deeply") from None
    except ValidationError as error:
        raise ValueError(_first_problem(error)) from None
    return change_pb2.RepositoryConfig(
        ignore=config.ignore,
        severities={name: from_word(Severity, word) for name, word in config.rules.items() if word != "off"},
        disabled_rules=[name for name, word in config.rules.items() if word == "off"],
        custom_rules=[rule.message() for rule in config.custom_rules],
        guidance=[change_pb2.Guidance(paths=item.paths, text=item.text) for item in config.guidance],
    )


def _first_problem(error: ValidationError) -> str:
    # A misspelt key also leaves the right one missing, and the misspelling is the better clue.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = problem["loc"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        table = _Config if len(place) == 1 else _Guidance if place[0] == "guidance" else _CustomRule
        message = f"unknown key; the keys here are {', '.join(table.model_fields)}"
    return " ".join((f"{key}: {message}" if key else message).split())
