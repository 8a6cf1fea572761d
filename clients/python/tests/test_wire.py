import sys

from pinion_agent import Pinion

AGENT = r"""
import json, sys
for line in sys.stdin:
    print(json.dumps({"id": json.loads(line)["id"], "type": "response", "success": True, "data": {}}))
    print('a banner\n\n[]\n{"type":"early"} and more\n \t{"type":"padded"} \r\n{"type":"last"}', flush=True)
"""


def test_a_line_is_an_event_only_if_it_is_one_json_object():
    with Pinion.spawn(command=[sys.executable, "-c", AGENT]) as agent, agent.events() as events:
        agent.request({"type": "get_state"})
        kinds = [next(events).type, next(events).type]
    # The first answer's events may or may not have come before the reader.
    assert sorted(kinds) == ["last", "padded"]
