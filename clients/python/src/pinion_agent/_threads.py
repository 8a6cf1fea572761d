"""The client's work is done on threads and ends in futures, which `Pinion` waits for and `AsyncPinion` awaits."""

from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")


class Promise(Future[T]):
    """A future whose first outcome stands, and which a waiter that gives up cannot cancel for the others."""

    def __init__(self) -> None:
        super().__init__()
        self.set_running_or_notify_cancel()

    def resolve(self, value: T) -> None:
        with suppress(InvalidStateError):
            self.set_result(value)

    def reject(self, error: BaseException) -> None:
        with suppress(InvalidStateError):
            self.set_exception(error)


def after_both(first: Promise[Any], second: Promise[Any]) -> Promise[None]:
    both: Promise[None] = Promise()
    first.add_done_callback(lambda _: second.add_done_callback(lambda _: both.resolve(None)))
    return both


def start_thread(work: Callable[..., object], *args: Any) -> Thread:
    """Unlike an executor's, this thread cannot keep the interpreter from exiting."""
    thread = Thread(target=work, args=args, name="pinion", daemon=True)
    thread.start()
    return thread


def in_thread(work: Callable[[], T]) -> Promise[T]:
    promise: Promise[T] = Promise()

    def run() -> None:
        try:
            promise.resolve(work())
        except BaseException as error:
            promise.reject(error)

    start_thread(run)
    return promise
