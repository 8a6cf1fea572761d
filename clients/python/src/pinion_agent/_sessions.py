from collections.abc import Iterator, Mapping
from urllib.parse import quote, urlencode

from ._endpoint import Endpoint
from ._records import Record, wrap


def session_path(session_id: str) -> str:
    return f"/v1/sessions/{quote(session_id, safe='')}"


class SessionSummary(Record):
    id: str
    name: str | None
    first_message: str
    created: str
    modified: str
    is_running: bool


class Sessions:
    """The sessions of `pinion serve`, reached as by `Pinion.connect`. Under asyncio, call it in `asyncio.to_thread`."""

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        reconnect_timeout_ms: float = 60_000,
    ) -> None:
        self._endpoint = Endpoint(url, token, headers or {}, reconnect_timeout_ms / 1000)

    def list(self) -> Iterator[SessionSummary]:
        """Every session, the newest first. Each page is fetched when it is reached."""
        query = ""
        while True:
            # An address that is wrong must fail at once, so only a later page is asked for again.
            page, _ = self._endpoint.call("GET", f"/v1/sessions{query}", None, {}, repeatable=bool(query))
            yield from (wrap(SessionSummary, session) for session in page["sessions"])
            if not page.get("nextCursor"):
                return
            query = "?" + urlencode({"cursor": page["nextCursor"]})

    def delete(self, session_id: str) -> None:
        """Aborts the session's work, and removes it for good."""
        self._endpoint.call("DELETE", session_path(session_id), None, {}, repeatable=False)
