"""A local proxy between the pi coding agent and OpenAI."""

__version__ = "0.2.0"
