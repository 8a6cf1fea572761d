"""Records to bytes, and back."""

import dataclasses
import json
import re
from collections.abc import Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from ._records import Json, Record

MAX_RECORD_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 256

# `json.loads` is this and a search for white space on each side, which costs nearly half as much again.
_parse = json.JSONDecoder().raw_decode


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=plain)


def encode(record: Json) -> bytes:
    # A lone surrogate, as in an undecodable file name, becomes an escape that JSON knows too.
    data = to_json(record).encode("utf-8", "backslashreplace")
    # The agent cannot read such a record's id, so its refusal would reach no caller.
    if len(data) > MAX_RECORD_BYTES or _nests_deeper(record, MAX_DEPTH):
        raise ValueError(f"The command is past the limit of 64 MB or {MAX_DEPTH} levels of nesting.")
    return data


def decode(data: bytes) -> Json | None:
    """Gives None for anything but a JSON object."""
    text = data.decode("utf-8", "replace").strip(" \t\r\n")
    try:
        value, end = _parse(text)
    except ValueError:
        return None
    except RecursionError:
        response = re.match(rb'\{"id":"([^"]*)","type":"response"', data)
        error = "The response nests too deeply for Python's JSON parser. In place of get_tree, use get_entries."
        return {"id": response[1].decode(), "type": "response", "success": False, "error": error} if response else None
    return value if isinstance(value, dict) and end == len(text) else None


def _nests_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list | tuple):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nests_deeper(item, levels - 1) for item in items)


def plain(value: Any) -> object:
    if isinstance(value, Record):
        return value.raw
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, PurePath | UUID | Decimal | timedelta):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return list(value)
    raise TypeError(f"{type(value).__name__} cannot be written as JSON.")
