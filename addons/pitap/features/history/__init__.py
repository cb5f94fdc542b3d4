"""Earlier turns, read from the session files of pi and Codex CLI."""
