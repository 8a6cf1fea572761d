"""Type hints as people write them, which under `from __future__ import annotations` are only text."""

import dataclasses
import inspect
import traceback
from collections.abc import Container
from types import SimpleNamespace
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from ._records import Json


def parameter_hints(function: Any, parameters: list[inspect.Parameter]) -> Json:
    """Only these hints are read. Another, such as the result's, may name what only a type checker imports."""
    written = {each.name: Any if each.annotation is each.empty else each.annotation for each in parameters}
    source = inspect.unwrap(function)
    names = getattr(source, "__globals__", {})
    return get_type_hints(SimpleNamespace(__annotations__=written), names, _local_names(source), include_extras=True)


def members(cls: Any) -> tuple[Json, Container[str]]:
    """The hints of a dataclass, a NamedTuple or a TypedDict, and the names that must be given."""
    inner = dict(inspect.getmembers(cls, inspect.isclass))
    hints = get_type_hints(cls, localns={**_local_names(cls), **inner, cls.__name__: cls}, include_extras=True)
    if dataclasses.is_dataclass(cls):
        fields = [field for field in dataclasses.fields(cls) if field.init]
        missing = dataclasses.MISSING
        required = [field.name for field in fields if field.default is missing and field.default_factory is missing]
        return {field.name: hints[field.name] for field in fields}, required
    if issubclass(cls, tuple):
        return hints, hints.keys() - vars(cls)["_field_defaults"].keys()
    # A TypedDict does not see the marks in a hint that is text.
    unmarked = {name: "Required" for name in cls.__required_keys__}
    return hints, [name for name, hint in hints.items() if (presence(hint) or unmarked.get(name)) == "Required"]


def presence(hint: Any) -> str | None:
    """Gives "Required" or "NotRequired" for a hint with that mark, from `typing` or from `typing_extensions`."""
    if get_origin(hint) is Annotated:
        return presence(get_args(hint)[0])
    mark = getattr(get_origin(hint), "_name", None)
    return mark if mark in ("Required", "NotRequired") else None


def _local_names(owner: Any) -> Json:
    """The variables of the functions that `owner` was defined in, as far as those are still running."""
    outer = owner.__qualname__.split(".")[:-1]
    names: Json = {}
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_name in outer and frame.f_globals.get("__name__") == owner.__module__:
            names = {**frame.f_locals, **names}
    return names
