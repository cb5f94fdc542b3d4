"""The parts of `pitap status`. Each module has `async def section(call) -> Section`."""
