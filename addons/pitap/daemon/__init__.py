"""The long-running process: proxy, control API and background jobs."""
