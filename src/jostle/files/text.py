"""Bytes to text, in whatever encoding an editor or a spreadsheet saved them."""

import logging

from bs4.dammit import UnicodeDammit

# Each reader says in one line what is wrong with a file that is not text.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def decoded(content: bytes) -> str:
    encodings = ["utf-8", "cp1252", "latin-1"]
    return UnicodeDammit(content, user_encodings=encodings).unicode_markup or ""
