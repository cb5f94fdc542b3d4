"""Finds the tools."""

import functools
from typing import Any

from pitap.core import plugins
from pitap.tools.kit.tool import Tool


@functools.cache
def tools() -> dict[str, Tool[Any, Any]]:
    found = [module.TOOL for module in plugins.modules("pitap.tools") if hasattr(module, "TOOL")]
    return {tool.name: tool for tool in found}
