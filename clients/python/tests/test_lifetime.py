"""Runs that are left early, and agents whose client goes away."""

import asyncio
import gc
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pinion_agent import AsyncPinion, CommandError, Pinion, PinionError, RunError, Sessions

PID = "echo $PPID"


@pytest.fixture(params=["stdio", "http"])
def make(request, world):
    if request.param == "stdio":
        return lambda client, **more: client.spawn(**world.options, **more)
    link = request.getfixturevalue("link")
    return lambda client, **more: client.connect(link, model="mock/wren-1", **more)


def wait_until_gone(pid):
    deadline = time.monotonic() + 30
    while subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout.strip()[:1] not in b"Z":
        assert time.monotonic() < deadline, "The agent outlived its client."
        time.sleep(0.02)


def test_leaving_a_stream_aborts_its_run_and_no_other(world, make):
    world.replies = [..., "Next"]
    with make(Pinion) as agent:
        with agent.stream("Go") as run:
            assert next(run.text()) == "Half"
            with pytest.raises(CommandError):
                agent.run("Too soon")
            assert agent.get_state().is_streaming
        assert agent.run("Again").text == "Next"
        with pytest.raises(RunError, match="aborted"):
            list(run.text())


def test_breaking_out_of_a_loop_with_no_block_frees_the_agent(world, make):
    world.replies = [..., "Next", ..., "Last"]
    with make(Pinion) as agent:
        for _ in agent.stream("Go").text():
            break
        assert agent.run("Again").text == "Next"

    async def main():
        async with make(AsyncPinion) as agent:
            async for _ in agent.stream("Go").text():
                break
            return (await agent.run("Again")).text

    assert asyncio.run(main()) == "Last"


def test_cancelling_a_task_aborts_its_run_and_cancels_its_tool(world, make):
    world.replies = [("wait", {}), "Next"]

    async def main():
        called, cancelled = asyncio.Event(), asyncio.Event()

        async def wait():
            called.set()
            try:
                await asyncio.Future()
            finally:
                cancelled.set()

        async with make(AsyncPinion, tools=[wait]) as agent:
            task = asyncio.create_task(agent.run("Go"))
            await called.wait()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            await cancelled.wait()
            assert [piece async for piece in agent.stream("Again").text()] == ["Next"]

    asyncio.run(asyncio.wait_for(main(), 60))


def test_cancelling_a_task_closes_the_dialog_that_holds_up_its_prompt(world, make, tmp_path, caplog):
    world.replies = ["Next"]
    (tmp_path / "extensions").mkdir()
    (tmp_path / "extensions/ask.ts").write_text(
        'export default (pi) => pi.on("input", async (e, c) => { if (e.text == "Ask") await c.ui.confirm("?", "") })'
    )

    async def main():
        asked = asyncio.Event()

        async def never_answer(_):
            asked.set()
            await asyncio.Future()

        async with make(AsyncPinion, on_dialog=never_answer) as agent:
            task = asyncio.create_task(agent.run("Ask"))
            await asked.wait()
            task.cancel()
            await asyncio.wait([task])
            return (await agent.run("Again")).text

    assert asyncio.run(asyncio.wait_for(main(), 60)) == "Next"
    assert "handler failed" not in caplog.text


def test_cancelling_a_task_that_is_refused_spares_the_run_that_is_going(world, make):
    world.replies = [...]

    async def main():
        async with make(AsyncPinion) as agent, agent.stream("Go"):
            task = asyncio.create_task(agent.run("Too soon"))
            await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
            with pytest.raises(CommandError):
                await agent.run("Still too soon")

    asyncio.run(asyncio.wait_for(main(), 60))


def test_a_tool_may_call_its_own_agent_and_a_run_goes_on_after_a_limit(world, make):
    world.replies = [("whoami", {}), "Done"]

    def whoami():
        return agent.get_state().model.id

    with make(Pinion, tools=[whoami]) as agent:
        with pytest.raises(RunError, match="limit on turns"):
            agent.run("Go", max_turns=1)
        assert (agent.run().text, world.last_sent()) == ("Done", "wren-1")


def test_a_served_session_outlives_its_client(world, link):
    world.replies = ["Kept"]
    with Pinion.connect(link, model="mock/wren-1") as agent:
        agent.run("Go")
        session_id = agent.get_state().session_id
    with Pinion.connect(link, session_id=session_id) as agent:
        assert agent.get_last_assistant_text().text == "Kept"
    with pytest.raises(PinionError, match="404"):
        Pinion.connect(link, session_id="no/such")


def test_a_servers_sessions_are_listed_and_deleted(link):
    for name in ("First", "Second"):
        Pinion.connect(link, name=name, model="mock/wren-1").close()
    sessions = Sessions(link)
    second, first = sessions.list()
    assert (first.name, second.name, second.is_running) == ("First", "Second", False)
    sessions.delete(first.id)
    assert list(sessions.list()) == [second]
    with pytest.raises(PinionError, match="404"):
        sessions.delete(first.id)


def test_a_bad_flag_fails_with_the_agents_words(world):
    with pytest.raises(PinionError, match="--no-such-flag"):
        Pinion.spawn(**world.options, args=["--no-such-flag"])


def test_every_waiting_call_fails_when_the_agent_dies(world):
    world.replies = [...]
    with Pinion.spawn(**world.options) as agent, ThreadPoolExecutor() as pool:
        pid = int(agent.bash(PID).output)
        calls = [pool.submit(list, agent.events()), pool.submit(agent.run, "Go")]
        world.hanging.get(timeout=30)
        os.kill(pid, signal.SIGKILL)
        for call in calls:
            assert "signal 9" in str(call.exception(30))


def test_a_response_too_deep_to_parse_fails_only_its_call():
    deep = """[[ $line =~ req_[0-9]+ ]]; data=0; [[ $line == *get_tree* ]] && data=$(printf '[%.0s' {1..200000})
        echo '{"id":"'$BASH_REMATCH'","type":"response","success":true,"data":'$data'}'"""
    with Pinion.spawn(command=["bash", "-c", f"while read -r line; do {deep}; done"]) as agent:
        with pytest.raises(CommandError, match="get_entries"):
            agent.get_tree()
        assert agent.request({"type": "hello"}) == 0


def test_a_client_that_is_dropped_ends_its_agent(world):
    pid = int(Pinion.spawn(**world.options).bash(PID).output)
    gc.collect()
    wait_until_gone(pid)


def start_program(world, body):
    program = f"import os, sys\nfrom pinion_agent import Pinion\nagent = Pinion.spawn(**{world.options!r})\n{body}"
    ascii_locale = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    return subprocess.Popen([sys.executable, "-u", "-c", program], stdout=subprocess.PIPE, env=ascii_locale)


def test_an_agent_ends_when_its_client_is_killed_during_a_run(world):
    world.replies = [...]
    body = f"print(agent.bash({PID!r}).output, end='')\nfor piece in agent.stream('Go').text(): print(piece)"
    with start_program(world, body) as program:
        pid = int(program.stdout.readline())
        assert program.stdout.readline() == b"Half\n"
        program.kill()
    wait_until_gone(pid)


def test_the_agent_survives_a_fork_and_ctrl_c_in_any_locale(world):
    world.replies = [..., ..., "é\u2028🪶"]
    body = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
if os.fork() == 0: sys.exit()
os.wait()
try: agent.run("Go")
except KeyboardInterrupt: pass
try: list(run := agent.stream("Go"))
except KeyboardInterrupt: print(ascii(agent.run("Again").text))
"""
    with start_program(world, body) as program:
        for _ in range(2):
            world.hanging.get(timeout=30)
            program.send_signal(signal.SIGINT)
        assert program.stdout.read().decode().strip() == ascii("é\u2028🪶")


def test_events_that_nobody_reads_are_dropped_and_the_result_still_comes(world, make, monkeypatch):
    monkeypatch.setattr("pinion_agent._feed.MAX_IDLE_BYTES", 100_000)
    world.replies = ["x" * 200_000]
    with make(Pinion) as agent, agent.events() as idle:
        run = agent.stream("Go")
        assert len(run.result().text) == 200_000
        for unread in (run, idle):
            with pytest.raises(PinionError, match="none was read"):
                next(unread)


def test_a_reader_that_is_only_slow_loses_nothing(make, monkeypatch):
    monkeypatch.setattr("pinion_agent._feed.MAX_IDLE_BYTES", 20_000)
    with make(Pinion) as agent, agent.events() as events:
        names, renames = [], (event.name for event in events if event.type == "session_info_changed")
        for n in range(60):
            agent.set_session_name(str(n))
            if n % 10 == 0:
                names.append(next(renames))
        names += [next(renames) for _ in range(54)]
        assert names == [str(n) for n in range(60)]


def test_events_that_are_let_go_unread_are_not_kept(make):
    with make(Pinion) as agent:
        agent.events()
        gc.collect()
        assert not agent._connection.listeners
