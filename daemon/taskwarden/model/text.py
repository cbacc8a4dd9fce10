"""Keeps users' text from being taken for something else."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# What some spreadsheet, in some locale, reads as a number, a sum of money, a time, a truth value or an error.
_VALUE = re.compile(
    r"""(?! [1-9][0-9]{0,10}$ | 0$ )  # a short whole number is shown as it was written
        (?! [^:]*:.*- )  # and so is a time with an offset
        (?: (?=\D*\d)
            (?: [-\d\s.,:/%()$¥￥€£．／：－年月日时分秒] | (?<=\d)t(?=\d) | [上下]午 | [ap]m?\b
              | jan(?:uary)? | feb(?:ruary)? | mar(?:ch)? | apr(?:il)? | may | june? | july? | aug(?:ust)?
              | sep(?:t|tember)? | oct(?:ober)? | nov(?:ember)? | dec(?:ember)? )+
            (?: e[-+]?\d+\s* )?
          | \s* (?: true | false | \#n/a | \#\w+[!?] | \#div/0! ) \s* )""",
    re.IGNORECASE | re.VERBOSE,
)


def plain(text: str) -> str:
    """On one line, with nothing that a terminal would obey."""
    return _CONTROLS.sub(" ", text)


def spreadsheet_cell(text: str) -> str:
    """A quote before it keeps it from being run as a formula. A tab after it, which does not show, keeps it from
    being read as a value, as 007 or an 18-digit key would be. Taking one of each away always gives the text back.
    """
    if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r", "'")):
        text = f"'{text}"
    return f"{text}\t" if text.endswith("\t") or _VALUE.fullmatch(text) else text
