import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from itertools import count
from threading import RLock
from typing import Any, Protocol

from ._commands import ANSWERS
from ._errors import CommandError, PinionError
from ._records import Json
from ._requests import RequestHandler
from ._threads import Promise
from ._tools import Tool
from ._wire import encode

Tools = Iterable[Callable[..., object] | Tool]
OnData = Callable[[Any, int], object]
OnError = Callable[[PinionError], object]


class Listener(Protocol):
    def handle_event(self, event: Json, position: int, size: int) -> None: ...
    def fail(self, error: PinionError) -> None: ...


class Connection(ABC):
    """Matches responses to commands and hands out events. A subclass carries the records.

    Each record has a position. An event came after a command took effect if its position is above the response's.
    """

    def __init__(self) -> None:
        self.request_handler = RequestHandler(self.request)
        self.lock = RLock()
        self.error: PinionError | None = None
        self.listeners: set[Listener] = set()
        self.last_abort: Promise[Any] | None = None
        self._pending: dict[str, tuple[OnData, OnError]] = {}
        self._ids = count(1)
        self._owner = os.getpid()

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _transmit(self, record: Json, data: bytes) -> None:
        """Sends a record without waiting. What comes back goes to `receive`."""

    @abstractmethod
    def _release(self) -> None: ...

    def open(self, tools: list[Tool]) -> None:
        """Returns when the agent has answered, and has the client's tools."""
        # A joined session may already be waiting for one of them.
        self.request_handler.tools = {tool.name: tool for tool in tools}
        try:
            self._open()
            (self.register(tools) if tools else self.request({"type": "get_state"})).result()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        # A forked process that exits must leave its parent's agent alone.
        if os.getpid() != self._owner:
            return
        self.lose(PinionError("The client is closed."))
        self._release()

    def request(self, command: Json) -> Promise[Any]:
        promise: Promise[Any] = Promise()
        self.send(command, lambda data, _: promise.resolve(data), promise.reject)
        return promise

    def register(self, functions: Tools) -> Promise[None]:
        tools = [function if isinstance(function, Tool) else Tool(function) for function in functions]
        promise: Promise[None] = Promise()

        def adopt(*_: object) -> None:
            self.request_handler.tools = {tool.name: tool for tool in tools}
            promise.resolve(None)

        self.send({"type": "register_tools", "tools": [tool.declaration for tool in tools]}, adopt, promise.reject)
        return promise

    def send(self, command: Json, on_data: OnData, on_error: OnError) -> None:
        """`on_data` is called before the next record is handed out, which a future could not ensure."""
        is_answer = command.get("type") in ANSWERS
        record = {key: value for key, value in command.items() if value is not None}
        if not is_answer:
            record["id"] = f"req_{next(self._ids)}"
        data = encode(record)
        with self.lock:
            if self.error:
                on_error(self.error)
                return
            if is_answer:
                on_data(None, 0)
            else:
                self._pending[record["id"]] = on_data, on_error
            self._transmit(record, data)

    def receive(self, record: Json, position: int, size: int = 0) -> None:
        with self.lock:
            if self.error:
                return
            if record.get("type") != "response":
                for listener in list(self.listeners):
                    listener.handle_event(record, position, size)
                self.request_handler.handle_event(record)
            elif not record.get("success"):
                self.refuse(record, CommandError(record.get("error")))
            elif waiting := self._pending.pop(record.get("id", ""), None):
                waiting[0](record.get("data"), position)

    def refuse(self, record: Json, error: PinionError) -> None:
        with self.lock:
            if waiting := self._pending.pop(record.get("id", ""), None):
                waiting[1](error)

    def lose(self, error: PinionError) -> None:
        """Every waiting call fails with `error`, and so does every later one."""
        with self.lock:
            if self.error:
                return
            self.error = error
            self.request_handler.cancel_all()
            while self._pending:
                self._pending.popitem()[1][1](error)
            for listener in list(self.listeners):
                listener.fail(error)
