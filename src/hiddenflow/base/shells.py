"""Write commands that the user's shell accepts."""

import os
import re
import shlex
from collections.abc import Iterable


def command_line(words: Iterable[object], windows: bool = os.name == "nt") -> str:
    """For a POSIX shell, or on Windows for both the Command Prompt and PowerShell."""
    texts = list(map(str, words))
    return " ".join(map(_for_windows, texts)) if windows else shlex.join(texts)


def _for_windows(word: str) -> str:
    """Both shells take double quotes. PowerShell expands $ and ` within them, and the Command Prompt %NAME%, so a
    word with those gets single quotes, which only PowerShell takes."""
    if re.fullmatch(r"[\w.:=/\\*+-]+", word) and not word.startswith("-"):
        return word
    if re.search(r'[$`"]|%.*%', word):
        return "'" + word.replace("'", "''") + "'"
    return '"' + re.sub(r"(\\+)$", r"\1\1", word) + '"'
