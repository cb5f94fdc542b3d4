"""Sound and WebRTC. The daemon never imports this package: it starts `python -m pitap.voice.media`."""
