from collections.abc import Callable, Iterable, Iterator

from ._endpoint import Endpoint, event_id_of
from ._errors import HttpError, PinionError
from ._records import Json
from ._threads import Promise, start_thread
from ._wire import decode

# Three of the server's keep-alive comments. A connection can die without a sign.
_SILENCE_S = 45


class EventStream:
    """One session's events, resumed from the last one whenever the connection breaks."""

    def __init__(
        self,
        endpoint: Endpoint,
        path: str,
        on_event: Callable[[Json, int, int], None],
        on_lost: Callable[[PinionError], None],
    ) -> None:
        self.opened: Promise[None] = Promise()
        """Resolves once no later event can be missed. A first attempt that fails is not repeated."""
        self._endpoint, self._path = endpoint.fork(), path
        self._on_event, self._on_lost = on_event, on_lost
        self._retries = self._endpoint.retries()
        self._last_id: int | None = None
        self._is_closed = False
        start_thread(self._follow)

    def close(self) -> None:
        self._is_closed = True
        self._endpoint.close()

    def _follow(self) -> None:
        while True:
            try:
                self._read()
            except HttpError as error:
                may_pass = error.status is None or error.status >= 500 or error.status in (408, 429)
                if self.opened.done() and may_pass and next(self._retries, False):
                    continue
                self.opened.reject(error)
                if not self._is_closed:
                    self._on_lost(error)
                return

    def _read(self) -> None:
        resume = {} if self._last_id is None else {"Last-Event-ID": str(self._last_id)}
        headers = {"Accept": "text/event-stream", **resume}
        with self._endpoint.exchange("GET", self._path, headers, None, _SILENCE_S) as response:
            if response.status != 200 or response.getheader("Pinion-Event-Id") is None:
                raise self._endpoint.refusal(response, response.read())
            start = event_id_of(response)
            if self._last_id is None:
                self._last_id = start
            self._retries = self._endpoint.retries()
            self.opened.resolve(None)
            for event_id, data in _messages(response, start):
                if (event := decode(data)) and not self._is_closed:
                    # A request that is sent again keeps its old id.
                    self._last_id = event_id if event.get("type") == "snapshot" else max(self._last_id, event_id)
                    self._on_event(event, self._last_id, len(data))
            raise ConnectionError("the stream ended")


def _messages(lines: Iterable[bytes], event_id: int) -> Iterator[tuple[int, bytes]]:
    """The id and data of each server-sent event. One that is cut off is dropped, to come again whole."""
    data: list[bytes] = []
    for line in lines:
        if line.startswith(b"data:"):
            data.append(line[5:])
        elif line.startswith(b"id:") and line[3:].strip().isdigit():
            event_id = int(line[3:])
        elif line in (b"\n", b"\r\n") and data:
            yield event_id, b"".join(data)
            data = []
