"""The encoding of a text file."""

import re
from itertools import chain, islice
from pathlib import Path

from pebbleflow.errors import PebbleflowError
from pebbleflow.messages import say

WESTERN = "windows-1252"
SAVE_AS_UTF8 = 'Save it from Excel as "CSV UTF-8".'

# What Excel saves on Windows, by chardet's name and by the name that users see.
_ENCODINGS = (
    {name: name for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp874", "cp932", "cp949")}
    | {f"cp{number}": f"windows-{number}" for number in range(1250, 1259)}
    | {"gb18030": "gb18030", "big5hkscs": "big5hkscs"}
)
_PIECE_BYTES, _PIECES = 1 << 16, 4
_WORD = re.compile(rb"[@-~\x80-\xff]+")
# On a few words chardet's scores lie close together, and one Western file in seven would lose by less than this.
_NEAR_TIE = 0.025
# Western words hardly ever look like "£ódŸ" or "Yýlmaz", so such a reading loses a near tie.
_GARBLED = re.compile(r"£(ó|\w{4})|[¥ª¯³¹º¼¾][^\W\d]{2}|\w[³¹]\w|\w{3}[¿³¹]|[ðýþÐÝÞ]|[^\x00-\x7f]{3}")


def encoding_of(path: Path, place: str, chosen: str | None) -> tuple[str, str]:
    """The encoding, and a notice if Windows-1252 was assumed. Unicode shows itself, so it wins over `chosen`."""
    import chardet

    sample = _sample(path)
    answers = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False)
    scores = {_ENCODINGS.get(answer["encoding"] or "", ""): answer["confidence"] for answer in answers}
    best = next(iter(scores))
    if chosen and (sample.isascii() or not best.startswith("utf")):
        return chosen, ""
    if not best:
        cause = "It is not a text file, or it is full of control characters."
        raise PebbleflowError(cause, place=place, fix=SAVE_AS_UTF8)
    if best.startswith("utf"):
        return best, ""
    if sample.isascii():
        return "utf-8", ""
    rival = next((name for name in scores if name != WESTERN), WESTERN)
    readings = [(word.decode(WESTERN, "replace"), word.decode(rival, "replace")) for word in sample.split()]
    western, other = max(readings, key=lambda pair: pair[0] != pair[1])
    margin = -_NEAR_TIE if any(_GARBLED.search(word) for word, _ in readings) else _NEAR_TIE
    if western == other or scores.get(WESTERN, -1) + margin >= scores[rival]:
        fix = say("If that is misspelled, say how the file is encoded: {pass encoding:NAME}.")
        return WESTERN, f'It was read as Windows-1252, which gives "{western[:40]}". ' + fix
    raise PebbleflowError(
        f'Its encoding is in doubt: a word reads "{other[:40]}" in {rival}, and "{western[:40]}" in {WESTERN}.',
        place=place,
        fix=say("For the first, {pass encoding}. ", encoding=rival)
        + say("For the second, {pass encoding}. ", encoding=WESTERN)
        + 'If neither is right, save it from Excel as "CSV UTF-8".',
    )


def _sample(path: Path) -> bytes:
    """The first words that are not ASCII: the rest reads the same in all these encodings, and would drown them."""
    with path.open("rb") as file:
        pieces = iter(lambda: file.read(_PIECE_BYTES) + file.readline(_PIECE_BYTES), b"")
        if b"\0" in (first := next(pieces, b"")):  # UTF-16, or no text.
            return first
        telling = b"".join(islice((piece for piece in chain([first], pieces) if not piece.isascii()), _PIECES))
    return b" ".join(word for word in dict.fromkeys(_WORD.findall(telling)) if not word.isascii()) or first
