import inspect
from collections.abc import Callable
from functools import partial

from ._hints import parameter_hints
from ._records import Json
from ._shapes import Shapes


class Tool:
    """A function that the model may call. Wrap one in this only to change its name, description or time limit."""

    def __init__(
        self,
        function: Callable[..., object],
        *,
        name: str | None = None,
        description: str | None = None,
        timeout_ms: float | None = None,
    ) -> None:
        source = function.func if isinstance(function, partial) else function
        if not inspect.isroutine(source):
            raise TypeError(f"A tool must be a function or a method, not {source!r}.")
        self.name = name or source.__name__
        self._function = function
        self._signature = inspect.signature(function)
        # What a partial has bound is not the model's to change.
        bound = function.keywords if isinstance(function, partial) else {}
        parameters = [
            parameter
            for parameter in self._signature.parameters.values()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) and parameter.name not in bound
        ]
        required = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
        shapes = Shapes()
        try:
            self._shape = shapes.finish(shapes.fields(parameter_hints(source, parameters), required))
        except (NameError, TypeError) as error:
            raise TypeError(f"The type hints of the tool {self.name!r} cannot be used: {error}") from error
        self.declaration: Json = {
            "name": self.name,
            "description": description or inspect.getdoc(source) or self.name,
            "parameters": self._shape.schema,
            **({} if timeout_ms is None else {"timeoutMs": timeout_ms}),
        }

    def call(self, arguments: Json) -> object:
        bound = self._signature.bind_partial()
        bound.arguments.update(self._shape.load(arguments))
        bound.apply_defaults()
        return self._function(*bound.args, **bound.kwargs)
