"""The benchmark; run it with scripts/bench. Everything it starts talks to loopback alone."""
