import ast
import asyncio
import inspect
import re
from pathlib import Path

from pinion_agent import AsyncPinion, Pinion

MANUAL = (Path(__file__).parents[3] / "docs/clients.md").read_text("utf-8")


def test_the_manuals_samples_run(world, monkeypatch, capsys):
    for client in (Pinion, AsyncPinion):
        monkeypatch.setattr(client, "spawn", lambda spawn=client.spawn, **options: spawn(**options | world.options))
    names = {"__name__": __name__}

    def run(sample, *replies):
        world.replies = list(replies)
        awaitable = eval(compile(sample, "clients.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if inspect.iscoroutine(awaitable):
            asyncio.run(awaitable)
        return capsys.readouterr().out

    tool, output, events, asynchronous = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    assert (run(tool, ("double", {"n": 21}), "It is 42."), world.last_sent()) == ("It is 42.\n", "42")
    with Pinion.spawn() as names["agent"]:
        assert run(output, ("submit_result", {"approved": False, "problems": ["Slow."]})) == "['Slow.']\n"
        assert run(events, ("read", {"path": "models.json"}), "Fixed.") == "Fixed.\n"
    assert run(asynchronous, ("double", {"n": 21}), "It is 42.") == "It is 42."
