"""Hints that are only text, and the less usual types."""

from __future__ import annotations

import functools
import json
from dataclasses import dataclass
from datetime import date, time, timedelta
from enum import Enum
from typing import TYPE_CHECKING, Annotated, NamedTuple, Optional

import pydantic
from typing_extensions import NotRequired, Required, TypeAliasType, TypedDict

from pinion_agent import Pinion, Tool

if TYPE_CHECKING:
    from sqlite3 import Connection, Row

Names = TypeAliasType("Names", list[str])


class Query(TypedDict):
    text: str
    limit: NotRequired[int]


class Filter(TypedDict, total=False):
    kind: Required[str]
    size: int


class Spot(NamedTuple):
    x: int
    y: int = 0


@dataclass
class Ticket:
    class State(Enum):
        OPEN = "open"

    state: State
    date: Optional[date] = None  # noqa: UP045


def test_hints_are_found_wherever_their_types_were_defined(world):
    @dataclass
    class Item:
        ticket: Ticket

    @dataclass
    class Basket:
        items: list[Item]

    got = []

    def seek(db: Connection, query: Query, only: Filter, item: Item, spot: Spot, names: Names, at: time) -> Row:
        got.extend([query, only, item, spot, names, at])

    item = {"ticket": {"state": "open", "date": "2026-01-02"}}
    arguments = {"query": {"text": "a"}, "only": {"kind": "b"}, "item": item, "spot": {"x": 1}, "names": ["c"]}
    world.replies = [("seek", arguments | {"at": "09:30"}), ("submit_result", {"items": [item]})]
    with Pinion.spawn(**world.options, tools=[functools.partial(seek, None)]) as agent:
        output = agent.run("Go", output=Basket).output
    expected = Item(Ticket(Ticket.State.OPEN, date(2026, 1, 2)))
    assert got == [{"text": "a"}, {"kind": "b"}, expected, Spot(1), ["c"], time(9, 30)]
    assert output == Basket([expected])
    declared = world.declared("seek")["parameters"]["properties"]
    assert (declared["query"]["required"], declared["only"]["required"]) == (["text"], ["kind"])


def test_pydantics_fields_and_keys_of_other_types_reach_the_model(world):
    def rate(stars: Annotated[int, pydantic.Field(description="Of five", le=5)], by: dict[int, Ticket.State]):
        return repr((stars, by))

    world.replies = [("rate", {"stars": 4, "by": {"7": "open"}}), "Done"]
    with Pinion.spawn(**world.options, tools=[rate]) as agent:
        agent.run("Go")
    assert world.last_sent() == repr((4, {7: Ticket.State.OPEN}))
    stars = world.declared("rate")["parameters"]["properties"]["stars"]
    assert stars == {"type": "integer", "description": "Of five", "maximum": 5}


def test_a_result_is_not_lost_for_a_value_that_json_lacks(world):
    result = {
        date(2026, 1, 2): [float("nan"), 1.5],
        Ticket.State.OPEN: (n for n in range(2)),
        (1, 2): Spot(1),
        "rest": [b"caf\xc3\xa9", timedelta(seconds=61), {"a": 1}.values()],
    }
    world.replies = [("odd", {}), "Done", ("raw", {}), "Done"]
    tools = [Tool(lambda: result, name="odd"), Tool(lambda: b"ok\n\xff", name="raw")]
    with Pinion.spawn(**world.options, tools=tools) as agent:
        agent.run("Go")
        assert json.loads(world.last_sent()) == {
            "2026-01-02": [None, 1.5],
            "open": [0, 1],
            "[1,2]": {"x": 1, "y": 0},
            "rest": ["café", "0:01:01", [1]],
        }
        agent.run("Go")
        assert world.last_sent() == "ok\n\\xff"
