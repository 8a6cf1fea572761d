from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import wait
from typing import TYPE_CHECKING, Any, Generic

from ._client import Client
from ._commands import Commands
from ._connection import Tools
from ._feed import CLOSE_TIMEOUT_S, Feed, read_event
from ._records import Json
from ._run import Output, Result, RunFeed, RunOptions, text_of
from ._threads import Promise
from .types import Event

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Pinion(Client, Commands):
    """An agent, made by `spawn` or `connect`. Any thread may call it."""

    def _created(self) -> None:
        self._connection.open(self._tools)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends a spawned agent, and waits until it has gone. A served session stays."""
        self._connection.close()

    def run(
        self, message: str | None = None, *, output: type[Output] | Json | None = None, **options: Unpack[RunOptions]
    ) -> Result[Output]:
        """Runs a prompt, or with none goes on. Raises `RunError` unless the run completes. Ctrl-C aborts it."""
        feed = RunFeed(self._connection, message, output, options, keeps_events=False)
        with Run[Any](self, feed) as run:
            return run.result()

    def stream(
        self, message: str | None = None, *, output: type[Output] | Json | None = None, **options: Unpack[RunOptions]
    ) -> Run[Output]:
        """As `run`, but returns as soon as the run has started."""
        feed = RunFeed(self._connection, message, output, options, keeps_events=True)
        run: Run[Output] = Run(self, feed)
        try:
            feed.started.result()
        except BaseException:
            run.__exit__()
            raise
        return run

    def events(self) -> Events:
        """Every event from now on, in or between runs."""
        feed = Feed(self._connection)
        events = Events(self, feed)
        feed.close_with(events)
        return events

    def register_tools(self, tools: Tools) -> None:
        """Offers these functions to the model, in place of those offered before."""
        self._connection.register(tools).result()

    def request(self, command: Json) -> Any:
        """Sends any command as it is on the wire, and gives its response's `data`."""
        return self._connection.request(command).result()


class Events:
    """An iterator of events, which are kept until they are read. Leaving its `with` block ends it."""

    def __init__(self, agent: Pinion, feed: Feed) -> None:
        # The agent would be closed if nothing referred to it.
        self._agent, self._feed = agent, feed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._feed.close()
        wait([self._feed.closed], CLOSE_TIMEOUT_S)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        self._feed.close_with(self)
        if (event := self._take()) is None:
            raise StopIteration
        return read_event(event)

    def _take(self) -> Json | None:
        while isinstance(taken := self._feed.take(), Promise):
            taken.result()
        return taken


class Run(Events, Generic[Output]):
    """A run in progress, and an iterator of its events. Leaving its block, or dropping it half read, aborts it."""

    _feed: RunFeed

    def __next__(self) -> Event:
        try:
            return super().__next__()
        except KeyboardInterrupt:
            self.__exit__()
            raise

    def text(self) -> Iterator[str]:
        """The pieces of the model's text. It ends in `RunError` unless the run completes."""
        self._feed.close_with(self)
        try:
            yield from filter(None, map(text_of, iter(self._take, None)))
        except KeyboardInterrupt:
            self.__exit__()
            raise
        self.result()

    def result(self) -> Result[Output]:
        """Waits for the end. Raises `RunError` unless the run completes."""
        return self._feed.result()
