"""The way out to the network, and pitap's own calls to OpenAI."""
