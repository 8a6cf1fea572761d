"""Python's types as tools' parameters and as output, and the protocol's as Python's."""

import enum
import functools
import json
from dataclasses import dataclass, field
from datetime import date, datetime, timezone
from pathlib import Path
from typing import Annotated, Literal, NewType, TypedDict

import pydantic
import pytest

from pinion_agent import Pinion, RunError, Tool
from pinion_agent.types import AssistantMessage, ImageContent, TextContent, UserMessage

UserId = NewType("UserId", int)


class Colour(enum.Enum):
    RED = "red"


class Point(TypedDict):
    x: float


@dataclass
class Tree:
    name: str
    children: list["Tree"] = field(default_factory=list)


class Line(pydantic.BaseModel):
    day: date
    amount: int = pydantic.Field(gt=0, alias="Amount")


class Invoice(pydantic.BaseModel):
    lines: list[Line]
    parts: list["Invoice"] = []


LINE = {"day": "2026-01-02", "Amount": 3}


def test_output_has_the_type_that_was_asked_for(world):
    cases = [
        (Tree, {"name": "a", "children": [{"name": "b"}]}, Tree("a", [Tree("b")])),
        (list[Tree], {"result": [{"name": "a", "children": [{"name": "b"}]}]}, [Tree("a", [Tree("b")])]),
        (Line, LINE, Line(**LINE)),
        (Invoice, {"lines": [LINE]}, Invoice(lines=[LINE])),
        (list[Invoice], {"result": [{"lines": [LINE]}]}, [Invoice(lines=[LINE])]),
        (Point | Tree, {"result": {"name": "a"}}, Tree("a")),
        (tuple[int, Colour], {"result": [1, "red"]}, (1, Colour.RED)),
        (bool, {"result": False}, False),
        ({"type": "object"}, {"any": 1}, {"any": 1}),
    ]
    with Pinion.spawn(**world.options) as agent:
        for output, submitted, expected in cases:
            world.replies = [("submit_result", submitted)]
            assert agent.run("Go", output=output, max_turns=1).output == expected


def test_output_that_its_type_refuses_is_a_failed_run(world):
    @dataclass
    class Even:
        n: int

        def __post_init__(self):
            raise ValueError("odd")

    world.replies = [("submit_result", {"n": 1})]
    with Pinion.spawn(**world.options) as agent, pytest.raises(RunError, match="odd") as caught:
        agent.run("Go", output=Even)
    assert caught.value.result.status == "failed"


def test_a_tool_gets_its_arguments_as_its_hints_say(world):
    got = []

    def plan(
        secret: str,
        where: Annotated[Path, "The file"],
        /,
        when: datetime,
        lines: list[Line],
        *,
        who: UserId | None = None,
        mode: Literal["a", "b"] = "a",
        tags: dict[str, set[Colour]],
    ):
        """Plans a job."""
        got.extend([secret, where, when, lines, who, mode, tags])
        return {"where": where, "when": when, "tags": tags, "tree": Tree("é")}

    arguments = {"where": "x", "when": "2026-01-02T00:00:00Z", "lines": [LINE], "who": 7, "tags": {"k": ["red"]}}
    world.replies = [("plan", arguments), "Done"]
    with Pinion.spawn(**world.options, tools=[functools.partial(plan, "hidden")]) as agent:
        agent.run("Go")
    when = datetime(2026, 1, 2, tzinfo=timezone.utc)
    assert got == ["hidden", Path("x"), when, [Line(**LINE)], 7, "a", {"k": {Colour.RED}}]
    declared = world.declared("plan")
    assert declared["description"] == "Plans a job."
    assert declared["parameters"]["required"] == ["where", "when", "lines", "tags"]
    assert declared["parameters"]["properties"]["where"] == {"type": "string", "description": "The file"}
    tree = {"name": "é", "children": []}
    assert json.loads(world.last_sent()) == {
        "where": "x",
        "when": when.isoformat(),
        "tags": {"k": ["red"]},
        "tree": tree,
    }


def test_whatever_a_tool_does_the_model_hears_of_it(world):
    def leave():
        raise SystemExit(3)

    cases = [(leave, "SystemExit"), (lambda: object(), "JSON"), (lambda: None, "null")]
    cases += [(lambda: "x" * 70_000_000, "64 MB"), (lambda: "name\udcff", "name")]
    with Pinion.spawn(**world.options) as agent:
        for function, expected in cases:
            world.replies = [("odd", {}), "Done"]
            agent.register_tools([Tool(function, name="odd")])
            agent.run("Go")
            assert expected in world.last_sent()


def test_a_hint_with_no_schema_is_refused_before_anything_starts():
    def send(to: complex): ...

    with pytest.raises(TypeError, match=r"'send'.*complex"):
        Pinion.spawn(command=["pinion-is-not-installed"], tools=[send])


def test_commands_take_and_give_typed_values(world):
    world.replies = ["Hi"]
    with Pinion.spawn(**world.options) as agent, agent.events() as events:
        agent.set_session_name("Audit")
        assert next(events).name == agent.get_state().session_name == "Audit"
        assert agent.cycle_thinking_level() is None
        pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
        agent.run("Look", images=[ImageContent(data=pixel, mime_type="image/png")])
        *_, question, answer = agent.get_messages().messages
    assert isinstance(question, UserMessage) and question.content[1].mime_type == "image/png"
    assert isinstance(answer, AssistantMessage) and answer.content == [TextContent(text="Hi")]
    assert (answer.stop_reason, answer.raw["stopReason"], answer.error_message) == ("stop", "stop", None)
