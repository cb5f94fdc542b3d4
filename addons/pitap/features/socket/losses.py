"""Tells from the input tokens of a continued response whether the service lost the history."""

from pitap.features.native.items import kind
from pitap.features.socket.history import History

# With these, the service may shorten the context by itself.
_MAY_SHORTEN = ("truncation", "context_management")
# A hosted tool adds tokens that its item does not keep, and a compaction stands for all that came before.
_PLAIN_OUTPUT = ("message", "reasoning", "function_call", "custom_tool_call")
_TOOL_RESULTS = ("function_call_output", "custom_tool_call_output")
# Leaves room for tokens that the service adds to one request and not to the next.
_LEAST_SHARE_KEPT = 0.8
# Limits that real text stays well within, for an encrypted item and for any other without a picture.
_LEAST_BYTES_PER_REASONING_TOKEN = 2
_MOST_BYTES_PER_TOKEN = 20


def lost_history(earlier: History, later: History) -> bool:
    """Whether the service counted too few tokens for `later` to have read `earlier`, which it continues."""
    if earlier.input_tokens is None or not later.input_tokens:
        return False
    if later.input_tokens >= _LEAST_SHARE_KEPT * earlier.input_tokens:
        return False
    if any(key in later.options for key in _MAY_SHORTEN):
        return False
    if any(kind(item) not in _PLAIN_OUTPUT for item in earlier.items[earlier.input_length :]):
        return False
    new_input = later.items[len(earlier.items) : later.input_length]
    if all(kind(item) in _TOOL_RESULTS for item in new_input):
        return True
    # At a new message, the service may drop the reasoning so far.
    return later.input_tokens < _LEAST_SHARE_KEPT * _least_without_reasoning(earlier, earlier.input_tokens)


def _least_without_reasoning(history: History, input_tokens: int) -> float:
    """The fewest of its input tokens that can be other than reasoning."""
    reasoning_bytes = 0
    text_bytes = 0
    for item in history.items[: history.input_length]:
        item_type = kind(item)
        if item_type == "reasoning":
            reasoning_bytes += len(item)
        elif item_type != "compaction" and b";base64," not in bytes(item):
            text_bytes += len(item)
    by_subtraction = input_tokens - reasoning_bytes / _LEAST_BYTES_PER_REASONING_TOKEN
    return max(by_subtraction, text_bytes / _MOST_BYTES_PER_TOKEN)
