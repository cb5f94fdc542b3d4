"""Finds the tools."""

import functools
from typing import Any

from pitap import loader
from pitap.app.tools.tool import Tool


@functools.cache
def tools() -> dict[str, Tool[Any, Any]]:
    found = [module.TOOL for module in loader.modules("tool")]
    return {tool.name: tool for tool in found}
