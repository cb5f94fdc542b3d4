"""`context` and `diff` on a session of 500 turns and 2 MB, and on one ten times that."""

from bench.harness import Figure, megabytes, settle
from bench.load.contexts import source_text
from tests.standin import API_KEY, Reply, Usage, tool_call

# As JSON, a turn adds about 4 kB.
RESULT_CHARACTERS = 3650


def converse(world, turns):
    """Read a file in each turn, as continuations on one WebSocket."""
    fields = {"input": [{"role": "user", "content": "Review the library"}]}
    with world.client(API_KEY).websocket() as socket:
        for number in range(turns):
            read = tool_call("read", {"path": f"library/module_{number}.py"})
            usage = Usage(input=1000 * (number + 1), cached=1000 * number, output=20)
            world.standin.reply(Reply(read, usage=usage))
            response = socket.turn(**fields).response
            text = f"# {number}\n" + source_text(number % 1000 * RESULT_CHARACTERS, RESULT_CHARACTERS)
            output = {"type": "function_call_output", "call_id": read["call_id"], "output": text}
            fields = {"input": [output], "previous_response_id": response["id"]}
            # The stand-in would keep each turn's whole history.
            world.standin.turns.clear()


def measure(bench, turns):
    """The milliseconds of each command, and the daemon's megabytes."""
    with bench.world() as world:
        converse(world, turns)
        last = world.json("context")["turn"]
        assert len(world.json("diff", last - turns + 1, last)["edits"]) == 2 * (turns - 1)
        assert world.json("diff")["summary"] == ["2 items were added at the end."]
        settle(world.daemon())
        commands = {
            "context": ["context"],
            "diff": ["diff"],
            "diff FIRST LAST": ["diff", last - turns + 1, last],
        }
        took = {name: bench.time(lambda words=words: world.pitap(*words)) for name, words in commands.items()}
        return took, megabytes(world.daemon())


def run(bench):
    turns = bench.scale(500, 50)
    small, memory = measure(bench, turns)
    for name, took in small.items():
        yield Figure(f"pitap {name}, {turns:,} turns", took, "ms", at_most=300)
    yield Figure(f"Daemon's memory, {turns:,} turns", memory, "MB")
    large, memory = measure(bench, 10 * turns)
    for name, took in large.items():
        yield Figure(
            f"pitap {name}, {10 * turns:,} turns", took, "ms", at_most=10 * small[name], basis="linear"
        )
    yield Figure(f"Daemon's memory, {10 * turns:,} turns", memory, "MB")
