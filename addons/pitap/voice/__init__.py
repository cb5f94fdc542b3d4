"""Live voice and dictation.

The modules here run in the daemon and decide what happens. `media` holds everything that touches sound or
WebRTC, and runs in a process of its own.
"""
