"""Keeps what a long-running daemon remembers from growing."""


def remember[K, V](memory: dict[K, V], key: K, value: V, limit: int) -> V:
    """Store a value as the newest, and forget the oldest if there are more than `limit`."""
    memory.pop(key, None)
    memory[key] = value
    if len(memory) > limit:
        del memory[next(iter(memory))]
    return value
