import weakref
from collections import deque
from collections.abc import Callable

from ._connection import Connection
from ._errors import PinionError
from ._records import Json, reader
from ._threads import Promise
from .types import Event

CLOSE_TIMEOUT_S = 5
"""How long a reader that leaves waits for `closed`. A run that is stuck must not hold up a Ctrl-C."""

MAX_IDLE_BYTES = 256 * 1024 * 1024
"""How much may arrive while not one event is read. A reader that is only slow never reaches it."""

_BYTES_PER_EVENT = 512
_NOT_READ = "256 MB of events came while none was read, so they were dropped. For a result alone, use run()."

read_event: Callable[[Json], Event] = reader(Event)


class Feed:
    """Keeps a connection's events for one reader."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._events: deque[Json] = deque()
        self._arrival: Promise[None] = Promise()
        self._is_awaited = False
        self._is_over = False
        self._has_reader = False
        self._idle_bytes = 0
        self._is_dropping = False
        self._error: Exception | None = None
        self.closed: Promise[None] = Promise()
        with connection.lock:
            connection.listeners.add(self)
            if connection.error:
                self.fail(connection.error)

    def take(self) -> Json | Promise[None] | None:
        """Gives the next event, or what to wait for before asking again, or None at the end."""
        self._idle_bytes = 0
        try:
            return self._events.popleft()
        except IndexError:
            return self._take_later()

    def _take_later(self) -> Json | Promise[None] | None:
        with self._connection.lock:
            if self._events:
                return self.take()
            if self._is_dropping:
                raise PinionError(_NOT_READ)
            if not self._is_over:
                if not self._is_awaited:
                    self._arrival, self._is_awaited = Promise(), True
                return self._arrival
            if self._error:
                raise self._error
            return None

    def close_with(self, reader: object) -> None:
        """Closes once nothing refers to `reader`, as after a `break` out of a loop that had no `with`."""
        if not self._has_reader:
            self._has_reader = True
            # At exit the client closes, and a served run goes on.
            weakref.finalize(reader, self.close).atexit = False

    def handle_event(self, event: Json, position: int, size: int) -> None:
        if self._is_dropping or self._idle_bytes > MAX_IDLE_BYTES:
            self._is_dropping = True
            self._events.clear()
            return
        self._idle_bytes += size + _BYTES_PER_EVENT
        self._events.append(event)
        if self._is_awaited:
            self._wake()

    def fail(self, error: Exception) -> None:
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
        self._is_awaited = False
        self._arrival.resolve(None)
