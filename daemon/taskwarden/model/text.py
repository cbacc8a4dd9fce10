"""Keeps users' text from being obeyed by a terminal."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """On one line, with nothing that a terminal would obey."""
    return _CONTROLS.sub(" ", text)
