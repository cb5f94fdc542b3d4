"""An invented afternoon of work with the real pi, with believable token counts."""

import json
import os

from tests.standin import Reply, Status, Usage, reasoning, tool_call

LOG = "".join(
    f"14:{line // 60:02}:{line % 60:02} INFO checkout order={4100 + line} total={line * 37 % 900}.{line % 100:02} EUR\n"
    for line in range(420)
)
CART = '''def total(lines, rate):
    """The price of a cart, with tax."""
    return sum(round(line.price * (1 + rate), 2) * line.count for line in lines)
'''
ANSWER = """The total was off because tax was rounded **for each item** and then multiplied, so the error grew with the \
quantity. `total()` now rounds once, at the end:

```python
return round(sum(line.price * line.count for line in lines) * (1 + rate), 2)
```

All 14 tests pass. Orders with more than ten of one item were affected."""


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
            item.get("content") or item.get("output") or item.get("arguments") for item in turn.full_input
        ]
        sent = json.dumps([turn.body.get("tools"), turn.body.get("instructions"), texts])
        shared = len(os.path.commonprefix([sent, self._last]))  # noqa: RUF071
        self._last = sent
        return Usage(input=len(sent) // 4, cached=shared // 512 * 128, output=len(str(steps)) // 8)


def project(world, name):
    folder = world.root / name
    (folder / "shop").mkdir(parents=True)
    (folder / "AGENTS.md").write_text(
        "# Rules\n\n" + "Run the tests before you finish. Keep money in cents.\n" * 60
    )
    (folder / "checkout.log").write_text(LOG)
    (folder / "shop/cart.py").write_text(CART)
    return folder


def fix_the_cart(world, transport, *, rounds=2):
    """A running pi session that read one log twice, missed the cache once and was refused once."""
    cache = Cache(world.standin)
    pi = world.pi_session(transport=transport, cwd=project(world, f"storefront-{transport}"[:10]))
    pi.command("set_session_name", name="Fix rounding in the cart total")

    cache.reply(
        reasoning("**Looking for the totals**\n\nThe log should show which orders are off."),
        tool_call("bash", {"command": "cat checkout.log"}),
    )
    for number in range(rounds):
        cache.reply(
            tool_call(
                "bash",
                {
                    "command": f"grep -m 25 'order=4{100 + number // 2 * 10 // 10}\\|total={number}' checkout.log"
                },
            )
        )
    cache.reply(tool_call("bash", {"command": "cat checkout.log"}))
    cache.reply("Orders with many of one item are a few cents too high. I will look at the code next.")
    pi.prompt("Some checkout totals are a few cents too high. What does the log say?")

    cache.expire()
    world.standin.reply(Status.error(503, "The server is overloaded.", code="server_is_overloaded"))
    edit = {"oldText": CART.splitlines()[-1].strip(), "newText": ANSWER.split("\n")[3]}
    cache.reply(tool_call("read", {"path": "shop/cart.py"}))
    cache.reply(
        reasoning("**Rounding once**\n\nRounding before multiplying scales the error by the count."),
        tool_call("edit", {"path": "shop/cart.py", "edits": [edit]}),
    )
    cache.reply(ANSWER)
    pi.prompt("Go ahead and fix it.")
    return pi, cache
