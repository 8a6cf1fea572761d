from __future__ import annotations

from concurrent.futures import wait
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypedDict, TypeVar

from ._connection import Connection
from ._errors import PinionError, RunError
from ._feed import Feed
from ._records import Json, wire_name, wrap
from ._shapes import Shape, Shapes
from ._threads import Promise, after_both, in_thread
from .types import Denial, FileChange, ImageContent, RunResult, SnapshotEvent, Usage, Verification

if TYPE_CHECKING:
    import typing_extensions

    Output = typing_extensions.TypeVar("Output", default=Any)
else:
    Output = TypeVar("Output")

_REPEAT_ABORT_S = 0.1
_OUTCOME_LOST = (
    "The server no longer knows how the run ended: it restarted, or later runs came while the client was away. "
    "Read the session's messages to see how far it got."
)


class RunOptions(TypedDict, total=False):
    images: list[ImageContent] | None
    max_turns: int | None
    max_cost: float | None
    max_time_ms: float | None
    verify: str | list[str] | None
    verify_rounds: int | None
    protect: str | list[str] | None
    attempts: int | None
    attempt_models: list[str] | None
    revert_on_failure: bool | None
    budget: float | None
    traceparent: str | None


@dataclass(frozen=True)
class Result(Generic[Output]):
    """What a completed run gave. `output` is None unless a type was asked for."""

    text: str
    output: Output
    turns: int
    usage: Usage
    duration_ms: float
    status: str = "completed"
    denials: list[Denial] = field(default_factory=list)
    run_id: str = ""
    changes: list[FileChange] = field(default_factory=list)
    changes_partial: str | None = None
    verification: Verification | None = None
    worktree: str | None = None


def text_of(event: Json) -> str:
    """Reads the JSON itself, as a typed view of each delta would cost more than all else that is done with it."""
    update = event.get("assistantMessageEvent") if event.get("type") == "message_update" else None
    return update.get("delta", "") if isinstance(update, dict) and update.get("type") == "text_delta" else ""


class RunFeed(Feed):
    """Starts a run and picks out its events: those after its response, up to the first `agent_settled`."""

    def __init__(
        self, connection: Connection, message: str | None, output: object, options: RunOptions, *, keeps_events: bool
    ) -> None:
        self._shape = shape_of(output)
        self._keeps_events = keeps_events
        self.started: Promise[None] = Promise()
        self.settled: Promise[Json] = Promise()
        self._after: int | None = None
        # Over HTTP, events can overtake the response that says where the run begins.
        self._early: list[tuple[Json, int, int]] = []
        self._is_sent = self._is_aborting = False
        command: Json = {"type": "continue" if message is None else "prompt", "message": message}
        command |= run_fields(options, self._shape)
        super().__init__(connection)
        # Until an abort is answered, the session is not free, and the abort could still end this run.
        if connection.last_abort:
            connection.last_abort.add_done_callback(lambda _: self._send(command))
        else:
            self._send(command)

    def result(self) -> Result[Any]:
        """Waits until the run has settled."""
        result: RunResult = wrap(RunResult, self.settled.result())
        if result.status != "completed":
            raise RunError(result)
        try:
            output = self._shape and self._shape.load(result.output)
        except (TypeError, ValueError) as error:
            refused = {"status": "failed", "text": "", "error": f"The output's type refused it: {error}"}
            raise RunError(wrap(RunResult, result.raw | refused)) from error
        return Result(
            result.text,
            output,
            result.turns,
            result.usage,
            result.duration_ms,
            denials=result.denials or [],
            # A result that an earlier release stored has neither an id nor changes.
            run_id=result.run_id or "",
            changes=result.changes or [],
            changes_partial=result.changes_partial,
            verification=result.verification,
            worktree=result.worktree,
        )

    def close(self) -> None:
        """Aborts the run, now or once it has started. It never aborts another's."""
        with self._connection.lock:
            if self._is_aborting:
                return
            if self._is_over:
                super().close()
            elif not self._is_sent:
                self.fail(PinionError("The run was cancelled before it was sent."))
            else:
                self._is_aborting = True
                abort = self._abort() if self._after is not None else in_thread(self._abort_unanswered)
                abort.add_done_callback(lambda _: self.closed.resolve(None))
                self._connection.last_abort = after_both(self._connection.last_abort or abort, abort)

    def fail(self, error: Exception) -> None:
        self.settled.reject(error)
        self.started.reject(error)
        self.closed.resolve(None)
        super().fail(error)

    def handle_event(self, event: Json, position: int, size: int) -> None:
        if self._after is None:
            self._early.append((event, position, size))
        elif position > self._after and not self._is_over:
            if self._keeps_events:
                super().handle_event(event, position, size)
            kind = event.get("type")
            if kind == "agent_settled":
                self.settled.resolve(event["result"])
                self._end()
            elif kind == "snapshot":
                self._bridge(wrap(SnapshotEvent, event), position, self._after)

    def _abort(self) -> Promise[Any]:
        return self._connection.request({"type": "abort"})

    def _abort_unanswered(self) -> None:
        """The prompt may wait for a dialog or a long command. Whatever runs until it is answered is another's."""
        while not wait([self.started], _REPEAT_ABORT_S).done:
            state = self._connection.request({"type": "get_state"}).result()
            if not (self.started.done() or state.get("isStreaming") or state.get("isCompacting")):
                self._abort().result()
        if not self.settled.done():
            self._abort().result()

    def _send(self, command: Json) -> None:
        with self._connection.lock:
            if self._is_over:
                return
            self._is_sent = True
        try:
            self._connection.send(command, self._begin, self.fail)
        except (TypeError, ValueError) as unwritable:
            self.fail(unwritable)

    def _begin(self, data: Json, position: int) -> None:
        if data.get("disposition") == "handled":
            self.fail(PinionError("An extension handled the prompt, so there was no run. Use prompt() for it."))
            return
        self._after = position
        for early in self._early:
            self.handle_event(*early)
        self._early.clear()
        self.started.resolve(None)

    def _bridge(self, snapshot: SnapshotEvent, position: int, after: int) -> None:
        """Events were missed, and the run may have ended among them. Another run's result must not stand in for it."""
        if (last := snapshot.last_run) and last.since <= after < last.event_id:
            aborted = last.result.status == "aborted"
            self.handle_event({"type": "agent_settled", "aborted": aborted, "result": last.result.raw}, position, 0)
        elif snapshot.running_since is None or snapshot.running_since > after:
            self.fail(PinionError(_OUTCOME_LOST))


def run_fields(options: RunOptions, shape: Shape | None) -> Json:
    if unknown := options.keys() - RunOptions.__optional_keys__:
        raise TypeError(f"A run has no option {unknown.pop()!r}. It has {', '.join(RunOptions.__annotations__)}.")
    return {wire_name(name): value for name, value in options.items()} | {"outputSchema": shape and shape.schema}


def shape_of(output: object) -> Shape | None:
    if output is None:
        return None
    if isinstance(output, dict):
        return Shape(output, lambda value: value)
    shapes = Shapes()
    return shapes.finish(shapes.of(output))
