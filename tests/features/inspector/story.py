"""An invented afternoon of work with the real pi, with believable token counts."""

import json

from pitap.features.context.transcript import shared_start
from tests.standin import Reply, Status, Usage, reasoning, tool_call

LOG = "".join(
    f"INFO checkout order={4100 + line} total={line * 37 % 900}.{line % 100:02}\n" for line in range(500)
)
WRONG = "return sum(round(line.price * (1 + rate), 2) * line.count for line in lines)"
RIGHT = "return round(sum(line.price * line.count for line in lines) * (1 + rate), 2)"
ANSWER = f"""Tax was rounded **for each item** and then multiplied. `total()` now rounds once:

```python
{RIGHT}
```"""


class Cache:
    """Reports usage as the service would: what a request shares with the last one is cached."""

    def __init__(self, standin):
        self._standin = standin
        self._last = ""

    def reply(self, *steps, **options):
        self._standin.reply(lambda turn: Reply(*steps, usage=self._usage(turn, steps), **options))

    def expire(self):
        self._last = ""

    def _usage(self, turn, steps):
        texts = [
            item.get(key) for item in turn.full_input for key in ("tools", "content", "output", "arguments")
        ]
        sent = json.dumps([turn.body.get("tools"), turn.body.get("instructions"), *filter(None, texts)])
        shared = shared_start(sent, self._last)
        self._last = sent
        return Usage(input=len(sent) // 4, cached=shared // 512 * 128, output=len(str(steps)) // 8)


def fix_the_cart(world, transport, modules=()):
    """A running pi session that read one log twice, was refused once and missed the cache once.

    It also reads each of `modules`, and takes seven turns without them.
    """
    folder = world.root / transport / "storefront"
    (folder / "shop").mkdir(parents=True)
    (folder / "AGENTS.md").write_text("Run the tests before you finish. Keep money in cents.\n" * 120)
    (folder / "checkout.log").write_text(LOG)
    (folder / "shop/cart.py").write_text(f"def total(lines, rate):\n    {WRONG}\n")
    cache = Cache(world.standin)
    pi = world.pi_session(transport=transport, cwd=folder)
    pi.command("set_session_name", name="Fix rounding in the cart total")

    read_log = ("bash", {"command": "cat checkout.log"})
    cache.reply(reasoning("**Looking for the totals**\n\nThe log shows which are off."), tool_call(*read_log))
    for number, module in enumerate(modules):
        (folder / f"shop/{module}.py").write_text(f"{module} = None\n" * (40 + number * 137 % 420))
        cache.reply(tool_call("read", {"path": f"shop/{module}.py"}))
    cache.reply(tool_call(*read_log))
    cache.reply("Orders with many of one item are a few cents too high.")
    pi.prompt("Some checkout totals are wrong. What does the log say?")

    cache.expire()
    world.standin.reply(Status.error(503, "The server is overloaded.", code="server_is_overloaded"))
    cache.reply(tool_call("read", {"path": "shop/cart.py"}))
    cache.reply(tool_call("edit", {"path": "shop/cart.py", "edits": [{"oldText": WRONG, "newText": RIGHT}]}))
    cache.reply(ANSWER)
    pi.prompt("Go ahead and fix it.")
    return pi
