"""Finding a run of lines in a file: exactly if possible, then more and more loosely."""

from collections.abc import Callable, Sequence

_PLAIN = str.maketrans(
    dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")
    | dict.fromkeys(range(0x2018, 0x201C), "'")
    | dict.fromkeys(range(0x201C, 0x2020), '"')
    | dict.fromkeys([0xA0, *range(0x2002, 0x200B), 0x202F, 0x205F, 0x3000], " ")
)

# `Seeker` spells each distinct line as one character, and Unicode has a few more than this.
MAX_LINES = 1_000_000


def _plain(line: str) -> str:
    return line.strip() if line.isascii() else line.strip().translate(_PLAIN)


_PASSES: tuple[Callable[[str], str], ...] = (str, str.rstrip, str.strip, _plain)


class Seeker:
    """Searches one file's lines.

    Each pass spells the file as a string with one character per line, so a search is `str.find`, which stays
    quick on files that repeat themselves. A loose pass is prepared only when a search needs it.
    """

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._spellings: list[tuple[dict[str, str], str]] = []

    def find(self, wanted: Sequence[str], start: int, *, at_end: bool = False) -> int | None:
        """The index of the first match at or after `start`, in the strictest pass that has one."""
        if at_end:
            start = max(start, len(self._lines) - len(wanted))
        for index, loosen in enumerate(_PASSES):
            if index == len(self._spellings):
                keys = list(map(loosen, self._lines))
                letters = dict(zip(keys, map(chr, range(len(keys))), strict=True))
                self._spellings.append((letters, "".join(map(letters.__getitem__, keys))))
            letters, text = self._spellings[index]
            word = "".join(letters.get(loosen(line), "") for line in wanted)
            if len(word) == len(wanted) and (found := text.find(word, start)) >= 0:
                return found
        return None
