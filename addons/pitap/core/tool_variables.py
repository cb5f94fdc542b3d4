"""The environment variables that tools read. A caller sends its own, since the daemon's may differ."""

VARIABLES = ("PI_IMAGE_SAVE_DIR", "OPENAI_API_KEY", "TYPESAFE_API_KEY", "OPENROUTER_API_KEY")
