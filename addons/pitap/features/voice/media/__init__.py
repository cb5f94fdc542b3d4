"""Sound and WebRTC. The daemon never imports this package: it runs it as a process."""
