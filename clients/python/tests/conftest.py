import json
import queue
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

COMMAND = ["node", str(Path(__file__).parents[3] / "dist/cli.cjs")]


class World:
    """A scratch home whose model gives `replies`: a text, a (tool, arguments) pair, or ... to begin and never end."""

    def __init__(self, folder):
        self.replies, self.requests, self.hanging, self.over = [], [], queue.SimpleQueue(), threading.Event()
        world = self

        class Model(BaseHTTPRequestHandler):
            def do_POST(self):
                world.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                world.answer(self.wfile)

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
        threading.Thread(target=self.server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{self.server.server_port}/v1"
        mock = {"baseUrl": url, "api": "openai-completions", "apiKey": "key", "models": [{"id": "wren-1"}]}
        (folder / "models.json").write_text(json.dumps({"providers": {"mock": mock}}))
        env = {"HOME": str(folder), "PI_CODING_AGENT_DIR": str(folder), "PI_OFFLINE": "1"}
        self.options = {"command": COMMAND, "cwd": str(folder), "env": env, "model": "mock/wren-1"}

    def answer(self, stream):
        def send(delta, finish=None):
            chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
            stream.write(f"data: {json.dumps(chunk)}\n\n".encode())

        match self.replies.pop(0):
            case str(text):
                send({"content": text}, "stop")
            case (name, arguments):
                function = {"name": name, "arguments": json.dumps(arguments)}
                send({"tool_calls": [{"index": 0, "id": f"c{len(self.requests)}", "function": function}]}, "tool_calls")
            case _:
                send({"content": "Half"})
                self.hanging.put(None)
                self.over.wait()

    def last_sent(self):
        return self.requests[-1]["messages"][-1]["content"]

    def declared(self, name):
        return next(tool["function"] for tool in self.requests[0]["tools"] if tool["function"]["name"] == name)


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.over.set()
    world.server.shutdown()
    world.server.server_close()


@pytest.fixture
def link(world, tmp_path):
    """Starts `pinion serve`, and gives the link that it prints."""
    command = ["env", "-u", "PINION_TOKEN", *map("=".join, world.options["env"].items()), *COMMAND]
    with subprocess.Popen(
        [*command, "serve", "--port", "0", "--no-sandbox"], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as server:
        yield next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
        server.kill()
