"""A load generator, an upstream and the routes between them, for figures in microseconds.

The stand-in parses, checks and records too much to leave such figures visible on a small machine. These use
blocking sockets and prepared bytes, and check what arrived only after the clock has stopped.
"""
