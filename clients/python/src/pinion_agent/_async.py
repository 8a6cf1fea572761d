from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Generator
from typing import TYPE_CHECKING, Any, Generic

from ._client import Client
from ._commands import AsyncCommands
from ._connection import Connection, Tools
from ._errors import PinionError
from ._feed import CLOSE_TIMEOUT_S, Feed, read_event
from ._records import Json
from ._run import Output, Result, RunFeed, RunOptions, text_of
from ._threads import Promise, in_thread
from .types import Event

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class AsyncPinion(Client, AsyncCommands):
    """`Pinion` for asyncio. What `spawn` or `connect` gives is opened by `async with`, or by `await`."""

    def _created(self) -> None:
        self._opened: Promise[None] | None = None

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        if not self._opened:
            self._connection.request_handler.loop = asyncio.get_running_loop()
            self._opened = in_thread(lambda: self._connection.open(self._tools))
        try:
            await asyncio.wrap_future(self._opened)
        except asyncio.CancelledError:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends a spawned agent, and waits until it has gone. A served session stays."""
        await asyncio.wrap_future(in_thread(self._connection.close))

    async def run(
        self, message: str | None = None, *, output: type[Output] | Json | None = None, **options: Unpack[RunOptions]
    ) -> Result[Output]:
        """Runs a prompt, or with none goes on. Raises `RunError` unless the run completes. Cancelling aborts it."""
        feed = RunFeed(self._open_connection(), message, output, options, keeps_events=False)
        async with AsyncRun[Any](self, feed) as run:
            return await run.result()

    def stream(
        self, message: str | None = None, *, output: type[Output] | Json | None = None, **options: Unpack[RunOptions]
    ) -> AsyncRun[Output]:
        """As `run`, but does not wait. `async with` waits until the run has started."""
        return AsyncRun(self, RunFeed(self._open_connection(), message, output, options, keeps_events=True))

    def events(self) -> AsyncEvents:
        """Every event from now on, in or between runs."""
        feed = Feed(self._connection)
        events = AsyncEvents(self, feed)
        feed.close_with(events)
        return events

    async def register_tools(self, tools: Tools) -> None:
        """Offers these functions to the model, in place of those offered before."""
        await asyncio.wrap_future(self._open_connection().register(tools))

    async def request(self, command: Json) -> Any:
        """Sends any command as it is on the wire, and gives its response's `data`."""
        return await asyncio.wrap_future(self._open_connection().request(command))

    def _open_connection(self) -> Connection:
        if not self._opened:
            raise PinionError("The client is not open. Use it in `async with`, or await it first.")
        return self._connection


class AsyncEvents:
    """An iterator of events, which are kept until they are read. Leaving its `async with` block ends it."""

    def __init__(self, agent: AsyncPinion, feed: Feed) -> None:
        # The agent would be closed if nothing referred to it.
        self._agent, self._feed = agent, feed

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._feed.close()
        await asyncio.wait([asyncio.wrap_future(self._feed.closed)], timeout=CLOSE_TIMEOUT_S)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        self._feed.close_with(self)
        while isinstance(taken := self._feed.take(), Promise):
            await asyncio.wrap_future(taken)
        if taken is None:
            raise StopAsyncIteration
        return read_event(taken)


class AsyncRun(AsyncEvents, Generic[Output]):
    """A run in progress, and an iterator of its events. Leaving its block, or dropping it half read, aborts it."""

    _feed: RunFeed

    async def __aenter__(self) -> Self:
        try:
            await asyncio.wrap_future(self._feed.started)
        except asyncio.CancelledError:
            await self.__aexit__()
            raise
        return self

    async def __anext__(self) -> Event:
        try:
            return await super().__anext__()
        except asyncio.CancelledError:
            await self.__aexit__()
            raise

    def text(self) -> AsyncIterator[str]:
        """The pieces of the model's text. It ends in `RunError` unless the run completes."""
        return _Pieces(self)

    async def result(self) -> Result[Output]:
        """Waits for the end. Raises `RunError` unless the run completes."""
        await asyncio.wrap_future(self._feed.settled)
        return self._feed.result()


class _Pieces(AsyncIterator[str]):
    """After a `break`, a generator would hold on to the run until the loop's next turn, by when another may start."""

    def __init__(self, run: AsyncRun[Any]) -> None:
        self._run = run

    async def __anext__(self) -> str:
        async for event in self._run:
            if piece := text_of(event.raw):
                return piece
        await self._run.result()
        raise StopAsyncIteration
