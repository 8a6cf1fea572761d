from collections import deque

from ._connection import Connection
from ._errors import PinionError
from ._records import Json, reader
from ._threads import Promise
from .types import Event

CLOSE_TIMEOUT_S = 5
"""How long a reader that leaves waits for `closed`. A run that is stuck must not hold up a Ctrl-C."""

_read_event = reader(Event)


class Feed:
    """Keeps a connection's events for one reader."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._events: deque[Json] = deque()
        self._arrival: Promise[None] = Promise()
        self._is_awaited = False
        self._is_over = False
        self._error: PinionError | None = None
        self.closed: Promise[None] = Promise()
        with connection.lock:
            connection.listeners.add(self)
            if connection.error:
                self.fail(connection.error)

    def take(self) -> Event | Promise[None] | None:
        """Gives the next event, or what to wait for before asking again, or None at the end."""
        if not self._events:
            with self._connection.lock:
                if not self._events and not self._is_over:
                    if not self._is_awaited:
                        self._arrival, self._is_awaited = Promise(), True
                    return self._arrival
                if not self._events and self._error:
                    raise self._error
        return _read_event(self._events.popleft()) if self._events else None

    def hear(self, event: Json, position: int) -> None:
        self._events.append(event)
        self._wake()

    def fail(self, error: PinionError) -> None:
        if not self._is_over:
            self._error = error
            self._end()

    def close(self) -> None:
        self._end()
        self.closed.resolve(None)

    def _end(self) -> None:
        with self._connection.lock:
            self._is_over = True
            self._connection.listeners.discard(self)
            self._wake()

    def _wake(self) -> None:
        if self._is_awaited:
            self._is_awaited = False
            self._arrival.resolve(None)
