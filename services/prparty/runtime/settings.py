"""The operator's settings: each area declares a dataclass, and `load` fills it from PRPARTY_* variables."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from prparty.runtime.errors import BadInput

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Group = TypeVar("Group", bound="DataclassInstance")


def load(group: type[Group], prefix: str = "PRPARTY_") -> Group:
    """Field `deadline` comes from PRPARTY_DEADLINE. An empty variable counts as unset.

    A group states its bounds by raising BadInput from `__post_init__`.
    """
    fields = [field for field in dataclasses.fields(group) if os.environ.get(prefix + field.name.upper())]
    given = {field.name: os.environ[prefix + field.name.upper()] for field in fields}
    if all(field.type is str for field in fields):
        return group(**given)  # nothing to convert, and importing pydantic would slow every start

    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(group).validate_python(given)
    except ValidationError as error:
        problem = error.errors()[0]
        name = prefix + str(problem["loc"][0]).upper() if problem["loc"] else f"{prefix}*"
        raise BadInput(f"{name}: {problem['msg']}") from None


@dataclass(frozen=True)
class Settings:
    deadline: float = 30.0  # seconds, for each call that the gateway makes
    home: str = ""

    def __post_init__(self) -> None:
        if not 0 < self.deadline <= 86_400:
            raise BadInput("PRPARTY_DEADLINE must be a number of seconds above 0 and at most 86400")

    @property
    def home_path(self) -> Path:
        """Where data and caches are kept."""
        if self.home:
            return Path(self.home).expanduser()
        from platformdirs import user_data_path

        return user_data_path("prparty")
