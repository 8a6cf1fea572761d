import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from dataclasses import asdict, dataclass
from typing import Any, Literal

from ._records import Json, wrap
from ._results import content_of
from ._threads import Promise, start_thread
from ._tools import Tool
from .types import Dialog


@dataclass(frozen=True)
class ApprovalAnswer:
    """Answers a confirmation that has an `approval`: yes for the rest of the session, or no with a reason."""

    confirmed: bool
    scope: Literal["once", "session"] = "once"
    reason: str = ""


_Answer = str | bool | ApprovalAnswer | None
DialogHandler = Callable[[Dialog], _Answer | Awaitable[_Answer]]
"""Returns a bool or an ApprovalAnswer for a confirmation, the text for the other dialogs, or None to cancel."""

_DIALOGS = ("select", "confirm", "input", "editor")
_log = logging.getLogger("pinion_agent")


class RequestHandler:
    """Answers the agent's tool calls and dialogs, each on a thread of its own, so that it may call the client."""

    def __init__(self, send: Callable[[Json], object]) -> None:
        self.tools: dict[str, Tool] = {}
        self.on_dialog: DialogHandler | None = None
        self.loop: asyncio.AbstractEventLoop | None = None
        # One that only joins a session must not deny what its owner would allow.
        self.refuses_unknown = True
        self._send = send
        self._seen: set[str] = set()
        self._withdrawn: dict[str, Promise[None]] = {}

    def handle_event(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "tool_request" and (event["toolName"] in self.tools or self.refuses_unknown):
            self._begin(self._call_tool, event)
        elif kind == "extension_ui_request" and event["method"] in _DIALOGS:
            if self.on_dialog or self.refuses_unknown:
                self._begin(self._show_dialog, event)
        elif kind in ("tool_cancel", "extension_ui_closed") and (withdrawn := self._withdrawn.get(event["id"])):
            withdrawn.resolve(None)

    def cancel_all(self) -> None:
        for withdrawn in self._withdrawn.copy().values():
            withdrawn.resolve(None)

    def _begin(self, answer: Callable[[Json, Promise[None]], None], request: Json) -> None:
        # A server sends the open requests again after a snapshot.
        if request["id"] in self._seen:
            return
        self._seen.add(request["id"])
        withdrawn = self._withdrawn[request["id"]] = Promise()

        def work() -> None:
            answer(request, withdrawn)
            self._withdrawn.pop(request["id"], None)

        start_thread(work)

    def _call_tool(self, request: Json, withdrawn: Promise[None]) -> None:
        head = {"type": "tool_response", "id": request["id"]}
        try:
            tool = self.tools.get(request["toolName"])
            if not tool:
                raise LookupError(f"The client has no function for the tool {request['toolName']!r}.")
            value = self._awaited(tool.call(request["args"]), withdrawn)
            self._reply(head | {"content": content_of(value)}, withdrawn)
        # Even after sys.exit() in a tool, the model must get a result.
        except BaseException as error:
            _log.debug("The tool %s failed.", request["toolName"], exc_info=True)
            self._reply(head | {"content": f"{type(error).__name__}: {error}", "isError": True}, withdrawn)

    def _show_dialog(self, request: Json, withdrawn: Promise[None]) -> None:
        head = {"type": "extension_ui_response", "id": request["id"]}
        try:
            value = self.on_dialog and self._awaited(self.on_dialog(wrap(Dialog, request)), withdrawn)
            self._reply(head | _dialog_answer(request, value), withdrawn)
        except BaseException as error:
            if not isinstance(error, (CancelledError, asyncio.CancelledError)):
                _log.exception("The dialog handler failed, so %r is cancelled.", request.get("title"))
            self._reply(head | {"cancelled": True}, withdrawn)

    def _reply(self, answer: Json, withdrawn: Promise[None]) -> None:
        if not withdrawn.done():
            self._send(answer)

    def _awaited(self, value: object, withdrawn: Promise[None]) -> object:
        if not inspect.isawaitable(value):
            return value

        async def finish() -> Any:
            task, loop = asyncio.ensure_future(value), asyncio.get_running_loop()
            withdrawn.add_done_callback(lambda _: task.done() or loop.call_soon_threadsafe(task.cancel))
            try:
                return await task
            except asyncio.CancelledError:
                raise CancelledError from None

        return asyncio.run_coroutine_threadsafe(finish(), self.loop).result() if self.loop else asyncio.run(finish())


def _dialog_answer(dialog: Json, value: object) -> Json:
    if value is None:
        return {"cancelled": True}
    if dialog["method"] == "confirm":
        if isinstance(value, bool):
            return {"confirmed": value}
        if isinstance(value, ApprovalAnswer):
            return asdict(value)
    elif isinstance(value, str) and value in dialog.get("options", [value]):
        return {"value": value}
    raise ValueError(f"{value!r} is no answer to this {dialog['method']} dialog.")
