"""Typed views of the agent's JSON. A field is converted when it is read, so an event that is skipped costs little."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from functools import cache, cached_property
from types import UnionType
from typing import TYPE_CHECKING, Any, ClassVar, Union, get_args, get_origin, get_type_hints

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda cls: cls


Json = dict[str, Any]
Reader = Callable[[Any], Any]


def wire_name(name: str) -> str:
    return re.sub(r"_(.?)", lambda match: match[1].upper(), name)


class _Field:
    def __init__(self, owner: type, name: str) -> None:
        self._owner, self._name, self._key = owner, name, wire_name(name)

    @cached_property
    def _read(self) -> Reader:
        return reader(get_type_hints(self._owner)[self._name])

    def __get__(self, record: Record | None, owner: type) -> Any:
        return self if record is None else self._read(record.raw.get(self._key))


@dataclass_transform(kw_only_default=True)
class Record:
    """An event or a value. `raw` is its JSON, with any field that this version does not know."""

    raw: Json
    _names: ClassVar[list[str]] = []
    _tags: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls) -> None:
        cls._names = list(inspect.get_annotations(cls))
        cls._tags = {name: tag for name in cls._names if (tag := vars(cls).get(name))}
        for name in cls._names:
            setattr(cls, name, _Field(cls, name))

    def __init__(self, **fields: Any) -> None:
        if unknown := fields.keys() - self._names:
            raise TypeError(f"{type(self).__name__} has no field {unknown.pop()!r}.")
        self.raw = self._tags | {wire_name(name): value for name, value in fields.items()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.raw == other.raw

    def __repr__(self) -> str:
        fields = (f"{name}={getattr(self, name)!r}" for name in self._names if wire_name(name) in self.raw)
        return f"{type(self).__name__}({', '.join(fields)})"


class Unknown(Record):
    """An event, message or block from a later version of the agent. Its fields are in `raw`."""

    type: str

    def __repr__(self) -> str:
        return f"Unknown({self.raw!r})"


def wrap(hint: Any, value: Any) -> Any:
    return reader(hint)(value)


@cache
def reader(hint: Any) -> Reader:
    """Makes a function that views JSON as `hint`. It checks nothing: what does not fit is passed on as it is."""
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    records = [option for option in options if type(option) is type and issubclass(option, Record)]
    items = [reader(get_args(option)[0]) for option in options if get_origin(option) is list]
    choose = _chooser([record for record in records if record is not Unknown]) if records else None

    def read(value: Any) -> Any:
        if choose and isinstance(value, dict):
            record = object.__new__(choose(value))
            record.raw = value
            return record
        return [items[0](item) for item in value] if items and isinstance(value, list) else value

    return read


def _chooser(records: list[type[Record]], depth: int = 0) -> Callable[[Json], type[Record]]:
    """Tells records apart by their first tag, and those that share its value by their next."""
    if len(records) == 1:
        return lambda _: records[0]
    tag = list(records[0]._tags)[depth]
    groups: dict[str | None, list[type[Record]]] = {}
    for record in records:
        groups.setdefault(record._tags[tag], []).append(record)
    choosers = {value: _chooser(group, depth + 1) for value, group in groups.items()}
    return lambda raw: choose(raw) if (choose := choosers.get(raw.get(tag))) else Unknown
