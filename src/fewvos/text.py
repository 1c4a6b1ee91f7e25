"""Users' text, made safe to compare, to store and to print."""

import re
import unicodedata

_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\xa0\u2028\u2029\ud800-\udfff\ufffe\uffff]")  # would break a line, or XML


def one_line(text: str) -> str:
    """With plain spaces, and in one Unicode form, since macOS and Windows spell an accent differently."""
    return _NOT_TEXT.sub(" ", unicodedata.normalize("NFC", text)).strip()


def folded(text: str) -> str:
    """Equal for names that a case-insensitive disk takes for one."""
    return unicodedata.normalize("NFC", text).casefold()


def printable(text: str) -> str:
    """A file's name may hold a line break, or codes that a terminal would obey."""
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
