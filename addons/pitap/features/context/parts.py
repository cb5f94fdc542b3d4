"""Makes an `Item` of a JSON value: names it, and divides it into the parts that fill a context."""

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from pitap.features.context.records import Category, Item, Part
from pitap.util.fields import member, name
from pitap.util.text import one_line
from pitap.wire import content
from pitap.wire.estimates import ATTACHMENT_TOKENS
from pitap.wire.tracker import estimated_tokens

_LONGEST_LABEL = 100
# The arguments that say what a call is about, the most telling first.
_SUBJECTS = ("command", "cmd", "path", "file_path", "pattern", "query", "url", "prompt")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)
# How pi and Codex CLI open a project's file or a skill.
_SECTION = re.compile(
    r"""<project_instructions\ path="(?P<pi_file>[^"\n]*)">
    | ^\#\ AGENTS\.md\ instructions\ for\ (?P<codex_folder>.+)
    | <skill>\s{0,20}<name>(?P<skill>[^<\n]*)</name>
    | <skills_instructions>""",
    re.VERBOSE | re.MULTILINE,
)


def item_of(value: Any, item_id: int, calls: Mapping[str, Item]) -> Item:
    """Describe a redacted value. `calls` are the earlier calls by their id, after which a result is named."""
    kind = content.kind_of(value)
    item = Item(item_id, kind, content.type_of(value), content.digest(value), [], json=json.dumps(value))
    text = content.text_of(value)
    item.label = item.type.replace("_", " ")
    if kind in ("instructions", "message"):
        item.role = name(value.get("role"))
        item.label = _label(item.role or "message", text)
    elif kind == "call":
        item.call_id = _call_id(value)
        item.tool = content.tool_name(value) or item.type.removesuffix("_call")
        item.label = _label(item.tool, _subject(content.arguments_of(value)))
    elif kind == "result":
        item.call_id = _call_id(value)
        if call := calls.get(item.call_id or ""):
            item.tool = call.tool
            item.label = call.label
    elif item.type == "configuration_update":
        item.effort = name(member(value, "reasoning").get("effort"))
    item.parts = list(_parts(item, value, text))
    return item


def calls_in(item: Item, value: Any) -> Iterator[Item]:
    """The calls that an item makes. Chat Completions keeps them inside a message."""
    if item.kind == "call":
        yield item
    elif item.kind == "message":
        for call in content.calls_within(value):
            yield item_of(call, item.id, {})


def _call_id(value: dict[str, Any]) -> str | None:
    found = value.get("call_id") or value.get("tool_call_id")
    return content.encodable(found) if isinstance(found, str) else None


def _label(prefix: str, subject: str) -> str:
    line = one_line(f"{prefix}: {subject[: 2 * _LONGEST_LABEL]}").removesuffix(":")
    if len(line) <= _LONGEST_LABEL:
        return line
    return f"{line[: _LONGEST_LABEL - 1]}…"


def _subject(arguments: object) -> str:
    """The file or the command that a call is about."""
    if isinstance(arguments, str):
        return ", ".join(_PATCHED_FILE.findall(arguments)) or arguments
    if not isinstance(arguments, dict):
        return ""
    for value in (*map(arguments.get, _SUBJECTS), *arguments.values()):
        if isinstance(value, str):
            return _subject(value)
    return json.dumps(arguments, ensure_ascii=False) if arguments else ""


def _parts(item: Item, value: Any, text: str) -> Iterator[Part]:
    if item.kind == "tools":
        for tool_name, tool in content.tools_of(value):
            yield _part("tools", tool_name, json.dumps(tool, separators=(",", ":")))
    elif item.kind == "instructions":
        yield from _sections(text, "instructions", "system prompt")
    elif item.role == "user":
        yield from _sections(text, "messages", item.label)
    elif item.kind == "message":
        yield _part("messages", item.label, text)
        for call in calls_in(item, value):
            yield from call.parts
    elif item.kind == "reasoning":
        yield _part("reasoning", "reasoning", text)
    elif item.kind == "call":
        yield _part("tool_calls", item.label, text)
    elif item.kind == "result":
        yield _part("tool_results", item.label, text)
    else:
        yield _part("other", item.label, text)
    for attachment in content.attachments_of(value):
        yield Part("images", item.label, ATTACHMENT_TOKENS, zlib.crc32(json.dumps(attachment).encode()))


def _sections(text: str, category: Category, rest_name: str) -> Iterator[Part]:
    """The project files and skills within a text, and then all the rest as one part."""
    rest = []
    position = 0
    while opening := _SECTION.search(text, position):
        section_category, section_name, closing = _section(opening)
        end = text.find(closing, opening.end())
        if end < 0:
            break
        rest.append(text[position : opening.start()])
        position = end + len(closing)
        yield _part(section_category, one_line(section_name), text[opening.start() : position])
    rest.append(text[position:])
    if any(rest) or not position:
        yield _part(category, rest_name, "".join(rest))


def _section(opening: re.Match[str]) -> tuple[Category, str, str]:
    """A section's category and name, and the text that closes it."""
    if opening["pi_file"] is not None:
        return "project_files", opening["pi_file"], "</project_instructions>"
    if opening["codex_folder"] is not None:
        return "project_files", f"{opening['codex_folder']}/AGENTS.md", "</INSTRUCTIONS>"
    if opening["skill"] is not None:
        return "skills", opening["skill"], "</skill>"
    return "skills", "list of skills", "</skills_instructions>"


def _part(category: Category, part_name: str, text: str) -> Part:
    return Part(category, part_name, max(1, estimated_tokens(len(text))), zlib.crc32(text.encode()))
