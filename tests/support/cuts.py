"""A stream as a network might deliver it."""

from itertools import pairwise

from hypothesis import strategies as st


def cut_anywhere(stream):
    return st.lists(st.integers(0, len(stream)), max_size=12).map(
        lambda cuts: [stream[a:b] for a, b in pairwise([0, *sorted(cuts), len(stream)]) if a < b]
    )
