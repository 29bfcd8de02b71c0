"""The base of every checked JSON object, and how its faults are worded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from wayin import limits
from wayin.errors import InputError, shown, suggestion

Real = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]
Positive = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=1 / limits.MAGNITUDE, le=limits.MAGNITUDE)]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_LENGTH, pattern=r"^[^\x00-\x1f]*$")]

_CURES = {
    "missing": "this is required; add it.",
    "string_pattern_mismatch": "this holds a control character; remove it.",
}


class Schema(BaseModel):
    """A frozen object that refuses unknown keys, so that a typo cannot change what is allowed."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, serialize_by_alias=True)

    @classmethod
    def parse(cls, data: object) -> Self:
        """Check `data`, and raise an `InputError` for its first fault."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise input_error(error.errors(include_url=False), data) from None


def input_error(faults: Sequence[Mapping[str, Any]], data: object) -> InputError:
    """Word the most telling of pydantic's faults: a misspelt key also explains a missing one."""
    fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
    field = _path(fault["loc"], data, fault["type"] == "missing")
    if isinstance(cause := fault.get("ctx", {}).get("error"), InputError):
        return InputError(cause.message, ".".join(filter(None, (field, cause.field))) or None)
    if fault["type"] == "extra_forbidden":
        message = f"this key is not known here. {suggestion(fault['loc'][-1], _keys_beside(fault['loc'][:-1]))}"
    elif "Recursion" in fault["msg"]:
        message = f"this is nested too deeply; trees may have {limits.TREE_DEPTH} levels."
    else:
        message = _CURES.get(fault["type"]) or f"{fault['msg']}; got {shown(fault['input'])}."
    return InputError(message, field or None)


def _keys_beside(location: Sequence[str | int]) -> list[str]:
    """Return the keys of the schema that a union's tag in `location` names, or of every schema."""
    schemas, pending = [], [Schema]
    while pending:
        schemas.append(pending.pop())
        pending += schemas[-1].__subclasses__()
    tagged = [schema for schema in schemas if schema.__name__.lower() in location[-1:]]
    return [field.alias or name for schema in tagged or schemas for name, field in schema.model_fields.items()]


def _path(location: Sequence[str | int], data: Any, is_missing: bool) -> str:
    """Spell a location as the user would, with features by name and without the tags of unions."""
    path = ""
    for position, key in enumerate(location):
        if isinstance(data, list | tuple) and isinstance(key, int) and key < len(data):
            data = data[key]
            name = data.get("name") if isinstance(data, Mapping) else None
            path += f".{name[: limits.NAME_LENGTH]}" if isinstance(name, str) and name else f"[{key}]"
        elif isinstance(data, Mapping) and key in data and key not in (data.get("type"), data.get("kind")):
            data = data[key]
            path += f".{key}"
        elif is_missing and position == len(location) - 1:
            path += f".{key}"
    return path.removeprefix(".")
