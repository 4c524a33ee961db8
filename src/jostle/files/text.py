"""Bytes to text, in whatever encoding an editor or a spreadsheet saved them."""

from bs4.dammit import UnicodeDammit


def decoded(content: bytes) -> str:
    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
