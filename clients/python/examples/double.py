from pinion_agent import Pinion


def double(n: int) -> int:
    """Doubles n."""
    return n * 2


with Pinion.spawn(model="sonnet:high", tools=[double]) as agent:
    print(agent.run("Double 21.").text)
