"""Helps a newcomer inside pi: a welcome on the first start, and the `/pitap` menu."""
