"""Enum values as the bare lower-case words that people and JSON use: SEVERITY_HIGH is "high"."""

from functools import cache
from typing import Protocol, TypeVar

from google.protobuf.descriptor import EnumDescriptor

Value = TypeVar("Value", bound=int, covariant=True)


class EnumType(Protocol[Value]):
    DESCRIPTOR: EnumDescriptor

    def Value(self, name: str) -> Value: ...  # noqa: N802


@cache
def words_of(enum: EnumDescriptor) -> dict[int, str]:
    prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
    return {value.number: value.name.removeprefix(prefix).lower() for value in enum.values}


def word(enum: EnumType[int], value: int) -> str:
    """A value from a newer peer reads as "unspecified"."""
    return words_of(enum.DESCRIPTOR).get(value, "unspecified")


def from_word(enum: EnumType[Value], text: str) -> Value:
    """Any letter case will do. Raises ValueError, naming the choices."""
    choices = {name: number for number, name in words_of(enum.DESCRIPTOR).items() if number}
    if text.lower() not in choices:
        raise ValueError(f"{text!r} is not one of {', '.join(choices)}")
    return enum.Value(enum.DESCRIPTOR.values_by_number[choices[text.lower()]].name)
