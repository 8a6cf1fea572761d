"""From a type hint to the JSON Schema that the model is given, and from its JSON back to a value of that type."""

import dataclasses
import sys
from collections import abc
from collections.abc import Callable, Container
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, NewType, Union, get_args, get_origin
from uuid import UUID

from ._hints import members, presence
from ._records import Json


class Shape(NamedTuple):
    schema: Json
    load: Callable[[Any], Any]
    """Raises TypeError or ValueError for JSON that does not fit, which is how a union finds its member."""


def _checked(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise TypeError(f"Expected {kinds[0].__name__}, not {value!r}.")
    return value


def _text(parse: Callable[[str], object], **keywords: str) -> Shape:
    return Shape({"type": "string", **keywords}, lambda value: parse(_checked(value, str)))


_SIMPLE: dict[object, Shape] = {
    Any: Shape({}, lambda value: value),
    object: Shape({}, lambda value: value),
    NoneType: Shape({"type": "null"}, lambda value: _checked(value, NoneType)),
    bool: Shape({"type": "boolean"}, lambda value: _checked(value, bool)),
    int: Shape({"type": "integer"}, lambda value: _checked(value, int)),
    float: Shape({"type": "number"}, lambda value: float(_checked(value, float, int))),
    Decimal: Shape({"type": "number"}, lambda value: Decimal(str(_checked(value, float, int)))),
    str: _text(str),
    Path: _text(Path),
    UUID: _text(UUID, format="uuid"),
    date: _text(date.fromisoformat, format="date"),
    time: _text(time.fromisoformat),
    # Python 3.10 does not read a Z.
    datetime: _text(lambda text: datetime.fromisoformat(text.upper().replace("Z", "+00:00")), format="date-time"),
}
_COLLECTIONS = {list: list, set: set, frozenset: frozenset, tuple: tuple, abc.Sequence: list, abc.Iterable: list}


class Shapes:
    """Builds one schema. A class that contains itself, and what Pydantic defines, goes into its `$defs`."""

    def __init__(self) -> None:
        self._definitions: Json = {}
        self._open: dict[type, str] = {}
        self._recursive: set[type] = set()
        self._classes: dict[type, Shape] = {}

    def finish(self, root: Shape) -> Shape:
        return Shape({**root.schema, "$defs": self._definitions}, root.load) if self._definitions else root

    def of(self, hint: Any) -> Shape:
        origin, args = get_origin(hint) or hint, get_args(hint)
        if origin is Annotated:
            # Pydantic's own notes, such as Field(gt=0), hold rules that must not be dropped.
            is_pydantic = any(type(note).__module__.startswith("pydantic.") for note in args[1:])
            schema, load = self._pydantic(hint) if is_pydantic else self.of(args[0])
            notes = [note for note in args[1:] if isinstance(note, str)]
            return Shape(schema | {"description": " ".join(notes)} if notes else schema, load)
        # Python 3.10 leaves the name in list["Node"] unresolved.
        if isinstance(hint, str) and self._open:
            owner = next(reversed(self._open))
            return self.of(owner if hint == owner.__name__ else getattr(sys.modules[owner.__module__], hint))
        if isinstance(hint, NewType):
            return self.of(hint.__supertype__)
        if type(hint).__name__ == "TypeAliasType":
            return self.of(hint.__value__)
        if presence(hint):
            return self.of(args[0])
        if origin in _SIMPLE:
            return _SIMPLE[origin]
        if origin is Literal:
            return _choice(args)
        if origin in (Union, UnionType):
            return _union([self.of(arg) for arg in args])
        if origin is tuple and args and ... not in args:
            return _tuple([self.of(arg) for arg in args])
        if origin in _COLLECTIONS:
            return _collection(_COLLECTIONS[origin], self.of(args[0] if args else Any))
        if origin in (dict, abc.Mapping) and (key := self._key(args[0] if args else str)):
            return _mapping(key, self.of(args[1] if args else Any))
        if isinstance(origin, type) and issubclass(origin, Enum):
            return _choice(list(origin))
        if hasattr(hint, "__pydantic_core_schema__"):
            return self._pydantic(hint)
        if dataclasses.is_dataclass(hint) or hasattr(hint, "__required_keys__") or hasattr(hint, "_field_defaults"):
            return self._class(hint)
        raise TypeError(f"{hint!r} has no JSON Schema. Use JSON's types, a dataclass, a TypedDict or a Pydantic model.")

    def fields(self, hints: Json, required: Container[str], build: Callable[..., object] = dict) -> Shape:
        shapes = {name: self.of(hint) for name, hint in hints.items()}
        needed = [name for name in shapes if name in required]

        def load(value: Any) -> object:
            if not set(needed) <= _checked(value, dict).keys() <= shapes.keys():
                raise TypeError(f"Expected the fields {list(shapes)}, not {list(value)}.")
            return build(**{name: shapes[name].load(item) for name, item in value.items()})

        properties = {name: shape.schema for name, shape in shapes.items()}
        return Shape(
            {"type": "object", "properties": properties, "required": needed, "additionalProperties": False}, load
        )

    def _key(self, hint: Any) -> Shape | None:
        if hint is int:
            return _text(int, pattern="^-?[0-9]+$")
        shape = self.of(str if hint is Any else hint)
        return shape if shape.schema.get("type") == "string" else None

    def _class(self, cls: Any) -> Shape:
        if cls in self._open:
            self._recursive.add(cls)
            return Shape({"$ref": f"#/$defs/{self._open[cls]}"}, lambda value: self._classes[cls].load(value))
        if cls not in self._classes:
            self._open[cls] = f"{cls.__name__}{len(self._open) + len(self._classes)}"
            self._classes[cls] = self.fields(*members(cls), build=cls)
            name = self._open.pop(cls)
            if cls in self._recursive:
                self._definitions[name] = self._classes[cls].schema
        return self._classes[cls]

    def _pydantic(self, hint: Any) -> Shape:
        adapter = import_module("pydantic").TypeAdapter(hint)
        # Two models may each define a type of the same name.
        prefix = f"{len(self._definitions) or ''}"
        schema = adapter.json_schema(ref_template=f"#/$defs/{prefix}{{model}}")
        self._definitions |= {prefix + name: inner for name, inner in schema.pop("$defs", {}).items()}
        return Shape(schema, lambda value: adapter.validate_python(value, strict=False))


def _choice(options: abc.Sequence[Any]) -> Shape:
    values = [option.value if isinstance(option, Enum) else option for option in options]
    kind = {"type": "string"} if all(isinstance(value, str) for value in values) else {}
    return Shape({**kind, "enum": values}, lambda value: options[values.index(value)])


def _union(members: list[Shape]) -> Shape:
    def load(value: Any) -> object:
        for member in members[:-1]:
            with suppress(TypeError, ValueError):
                return member.load(value)
        return members[-1].load(value)

    return Shape({"anyOf": [member.schema for member in members]}, load)


def _collection(build: Callable[[Any], object], item: Shape) -> Shape:
    return Shape({"type": "array", "items": item.schema}, lambda value: build(map(item.load, _checked(value, list))))


def _tuple(items: list[Shape]) -> Shape:
    size = {"minItems": len(items), "maxItems": len(items)}
    # Some providers refuse an array that has no `items`.
    schema = {"type": "array", "prefixItems": [item.schema for item in items], "items": {}, **size}
    return Shape(schema, lambda value: tuple(i.load(v) for i, v in zip(items, _checked(value, list), strict=True)))


def _mapping(key: Shape, item: Shape) -> Shape:
    names = {} if key is _SIMPLE[str] else {"propertyNames": key.schema}
    schema = {"type": "object", "additionalProperties": item.schema, **names}
    return Shape(schema, lambda value: {key.load(k): item.load(v) for k, v in _checked(value, dict).items()})
