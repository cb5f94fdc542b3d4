"""Finding a run of lines in a file: exactly if possible, then more and more loosely."""

from collections.abc import Callable, Sequence

_PLAIN = str.maketrans(
    dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")
    | dict.fromkeys(range(0x2018, 0x201C), "'")
    | dict.fromkeys(range(0x201C, 0x2020), '"')
    | dict.fromkeys([0xA0, *range(0x2002, 0x200B), 0x202F, 0x205F, 0x3000], " ")
)

# `_Spelling` spells each distinct line as one character, and Unicode has a few more than this.
MAX_LINES = 1_000_000


def _plain(line: str) -> str:
    if line.isascii():
        return line.strip()
    return line.strip().translate(_PLAIN)


_PASSES: tuple[Callable[[str], str], ...] = (str, str.rstrip, str.strip, _plain)


class _Spelling:
    """Lines as a string of one character each. Searching is then `str.find`, quick even on repeats."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self._letters = dict(zip(lines, map(chr, range(len(lines))), strict=True))
        self._text = "".join(map(self._letters.__getitem__, lines))
        # From where each word is known not to occur, or a repeated chunk would scan the file every time.
        self._absent: dict[str, int] = {}

    def find(self, wanted: list[str], start: int) -> int | None:
        word = "".join(self._letters.get(line, "") for line in wanted)
        if len(word) < len(wanted) or self._absent.get(word, start + 1) <= start:
            return None
        found = self._text.find(word, start)
        if found < 0:
            self._absent[word] = start
            return None
        return found


class Seeker:
    """Searches one file's lines. A loose pass is prepared only when a search needs it."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._spellings: list[_Spelling] = []

    def find(self, wanted: Sequence[str], start: int, *, at_end: bool = False) -> int | None:
        """The index of the first match at or after `start`, in the strictest pass that has one."""
        if at_end:
            start = max(start, len(self._lines) - len(wanted))
        for index, loosen in enumerate(_PASSES):
            if index == len(self._spellings):
                self._spellings.append(self._spell(loosen))
            found = self._spellings[index].find(list(map(loosen, wanted)), start)
            if found is not None:
                return found
        return None

    def _spell(self, loosen: Callable[[str], str]) -> _Spelling:
        loose = list(map(loosen, self._lines))
        if self._spellings and self._spellings[-1].lines == loose:
            return self._spellings[-1]
        return _Spelling(loose)
