import sys
import time

from pinion_agent import Pinion

cwd, *command = sys.argv[1:]
with Pinion.spawn(cwd=cwd, command=command) as agent:
    start = time.perf_counter()
    deltas = sum(1 for _ in agent.stream("Go").text())
    print(deltas, (time.perf_counter() - start) * 1000)
