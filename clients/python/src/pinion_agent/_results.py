"""What the model reads of a tool's result."""

import math
from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView

from ._wire import plain, to_json


def content_of(result: object) -> str:
    if isinstance(result, bytes | bytearray):
        result = _simple(result)
    return result if isinstance(result, str) else to_json(_simple(result))


def _simple(value: object) -> object:
    """The tool's work is done, so one value that JSON lacks must not make an error of the whole result."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, Mapping):
        return {_key(key): _simple(item) for key, item in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return _simple(value._asdict())
    if isinstance(value, Sequence | Set | ValuesView | Iterator):
        return [_simple(item) for item in value]
    # NumPy's numbers and arrays.
    return _simple(value.tolist() if hasattr(value, "tolist") else plain(value))


def _key(key: object) -> str:
    simple = _simple(key)
    return simple if isinstance(simple, str) else to_json(simple)
