from .types import RunResult


class PinionError(Exception):
    """The base of this package's errors. By itself, it mostly means that the agent is gone."""


class CommandError(PinionError):
    """The agent refused a command, or could not carry it out."""


class HttpError(PinionError):
    """The server refused a request. `status` is None if it gave no answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class RunError(PinionError):
    """A run failed, was aborted or reached a limit. `result` says which, and what it cost."""

    def __init__(self, result: RunResult) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        if self.result.status == "limit":
            return f"The run reached its limit on {self.result.limit}."
        if self.result.status == "aborted":
            return "The run was aborted."
        return f"The run failed: {self.result.error}"
