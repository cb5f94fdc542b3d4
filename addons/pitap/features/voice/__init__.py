"""Voice calls and dictation. Audio runs in a process of its own."""
