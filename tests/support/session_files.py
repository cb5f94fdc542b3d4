"""Invents session files of pi and Codex CLI, and runs ccusage on them."""

import json
import shutil
import subprocess
from datetime import UTC, datetime

from .isolated import ENTER
from .world import REPOSITORY

CCUSAGE = REPOSITORY / ".tools/node_modules/@ccusage"


def stamp(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def as_lines(entries):
    return "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries)


def write(path, entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(as_lines(entries))
    return path


def pi_header(session, at, **fields):
    return {
        "type": "session",
        "version": 3,
        "id": session,
        "timestamp": stamp(at),
        "cwd": "/src/shop",
    } | fields


def pi_path(agent_dir, session, at):
    return agent_dir / "sessions/--src-shop--" / f"{stamp(at).replace(':', '-')}_{session}.jsonl"


def pi_message(at, role, text, **fields):
    message = {"role": role, "content": [{"type": "text", "text": text}], "timestamp": round(at * 1000)}
    return {
        "type": "message",
        "id": f"{hash(at) % 2**32:08x}",
        "timestamp": stamp(at),
        "message": message | fields,
    }


def pi_answer(
    at, fresh=1000, cached=0, output=50, *, provider="openai-codex", model="gpt-6.1-sol", text="Done."
):
    cost = {"total": (2 * fresh + cached / 10 + 10 * output) / 1e6}
    tokens = {"input": fresh, "output": output, "cacheRead": cached, "cacheWrite": 0}
    usage = tokens | {"totalTokens": sum(tokens.values()), "cost": cost}
    return pi_message(at, "assistant", text, provider=provider, model=model, usage=usage, stopReason="stop")


def pi_work(rng, at, turns, result):
    """The entries of prompts that take ten turns each. Each tool gives a random part of `result`."""
    for number in range(turns):
        moment = at + 20 * number
        if number % 10 == 0:
            yield pi_message(moment, "user", "Go on.")
        provider, model = rng.choice([("openai-codex", "gpt-6.1-sol"), ("anthropic", "claude-opus-5")])
        tokens = rng.randrange(1, 5000), rng.randrange(200_000), rng.randrange(1, 900)
        yield pi_answer(moment + 1, *tokens, provider=provider, model=model, text=result[:1500])
        yield pi_message(moment + 2, "toolResult", result[: rng.randrange(len(result))])


def codex_line(at, kind, **payload):
    return {"timestamp": stamp(at), "type": kind, "payload": payload}


def codex_work(at, usages, total=(0, 0, 0)):
    """One prompt as Codex CLI wrote it before it had usage records, with each count repeated."""

    def usage(tokens):
        named = dict(zip(("input_tokens", "cached_input_tokens", "output_tokens"), tokens, strict=True))
        return named | {"reasoning_output_tokens": 0, "total_tokens": tokens[0] + tokens[2]}

    yield codex_line(at, "turn_context", model="gpt-6.1-sol", effort="low")
    yield codex_line(at, "event_msg", type="user_message", message="Go on.")
    yield codex_line(at, "event_msg", type="token_count", info=None)
    for number, tokens in enumerate(usages, 1):
        total = [before + more for before, more in zip(total, tokens, strict=True)]
        info = {"total_token_usage": usage(total), "last_token_usage": usage(tokens)}
        yield codex_line(at + number, "event_msg", type="token_count", info=info)
        yield codex_line(at + number, "event_msg", type="token_count", info=info)


def ccusage_totals(world):
    """What ccusage makes of the world's files of pi. It runs where there is only loopback."""
    node = shutil.which("node", path=world.env["PATH"])
    options = ["daily", "--json", "--pi-path", world.agent_dir / "sessions"]
    command = [*ENTER, node, CCUSAGE / "pi/dist/index.js", *options]
    result = subprocess.run(command, env=world.environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["totals"]


def assert_same_totals(ours, theirs):
    fresh_and_cached = theirs["inputTokens"] + theirs["cacheReadTokens"] + theirs["cacheCreationTokens"]
    assert ours["input_tokens"] == fresh_and_cached > 0
    assert ours["cached_tokens"] == theirs["cacheReadTokens"]
    assert ours["output_tokens"] == theirs["outputTokens"]
    assert abs(ours["cost_usd"] - theirs["totalCost"]) < 1e-4
