"""What one cell means. Each reader raises ValueError for a value that it would have to guess at."""

import re
import string
import unicodedata
from datetime import date, time, timedelta
from typing import TypeGuard

from taskwarden.directory.tables import shown
from taskwarden.model.events import LONGEST_ID
from taskwarden.model.text import plain

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202c\u202d\u2060\ufeff"))
_HALF_WIDTH = {ord(letter) + 0xFEE0: letter for letter in string.ascii_letters + string.digits}
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'([\d=+@-].*)""")  # how exports stop Excel from making 007 a number
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+", re.IGNORECASE)
_EXPORTED_AS_FRACTION = re.compile(r"[1-9]\d{2,}\.0")  # 1003.0, from a column of numbers with gaps
_PLAIN = re.compile(r"[\w@.-]{1,255}(?<!\.0)", re.ASCII)
_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?]|##+)")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_SEPARATOR = re.compile(r"[,;|，；、｜\r\n]")
_NOTHING = {"", "-", "--", "—", "–", "/", "null", "(null)", "none", "n/a", "\\n", "无", "暂无"}

_YES = {"true", "t", "yes", "y", "1", "1.0", "x", "✓", "✔", "√", "是", "wahr", "vrai", "ja", "oui"}
_NO = {"false", "f", "no", "n", "0", "0.0", "×", "✗", "否", "不是", "falsch", "faux", "nein", "non"}
_AT_WORK = {"active", "enabled", "employed", "在职", "在岗", "正常", "启用", "正式", "试用", "试用期", "实习", "待离职"}
_GONE = {"inactive", "disabled", "left", "terminated", "retired", "离职", "已离职", "不在职", "停用", "禁用", "退休"}


def text(cell: object) -> str:
    if not isinstance(cell, str):
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    value = (cell if cell.isascii() else unicodedata.normalize("NFC", cell.translate(_INVISIBLE))).strip()
    if value.startswith(("=", "'")) and (kept := _KEPT_AS_TEXT.fullmatch(value)):
        value = (kept[1] or kept[2] or "").strip()
    if value.startswith("#") and _ERROR.fullmatch(value):
        raise ValueError(f"{value} is a spreadsheet's error, not a value")
    if "\x00" in value:
        raise ValueError("it holds a NUL character, so the file is damaged")
    return value


def is_nothing(value: str) -> bool:
    return value.casefold() in _NOTHING


def name(cell: object) -> str:
    return " ".join(plain(text(cell)).split())


def _is_plain(cell: object) -> TypeGuard[str]:
    """Nearly all ids and addresses are, and need no further look."""
    return isinstance(cell, str) and _PLAIN.fullmatch(cell) is not None and not is_nothing(cell)


def optional_id(cell: object) -> str | None:
    if _is_plain(cell):
        return cell
    value = text(cell)
    if isinstance(cell, date | time | timedelta):
        raise ValueError(f"a spreadsheet has made this a date ({cell}); format the column as text and enter it again")
    if _ROUNDED.fullmatch(value) or (isinstance(cell, float) and abs(cell) >= 1e15):
        raise ValueError(
            f"a spreadsheet has rounded {shown(value)} as a number; format the column as text and enter it again"
        )
    if len(value) > LONGEST_ID or _CONTROL.search(value):
        raise ValueError(f"{shown(value)} must be one line of at most {LONGEST_ID} characters")
    if is_nothing(value):
        return None
    if _EXPORTED_AS_FRACTION.fullmatch(value):
        return value.removesuffix(".0")
    return value if value.isascii() else value.translate(_HALF_WIDTH).replace("\xa0", " ")


def required_id(cell: object) -> str:
    if (value := optional_id(cell)) is None:
        raise ValueError("it is empty, and every row needs one")
    return value


def contact(cell: object) -> str | None:
    """An address that is missing blocks nothing, so a lookup that failed (#N/A) need not refuse the file."""
    if _is_plain(cell):
        return cell
    return None if _ERROR.fullmatch(str(cell)) else optional_id(name(cell))


def names(cell: object) -> tuple[str, ...]:
    """A query may give an array, whose parts are taken whole."""
    parts = cell if isinstance(cell, tuple) else _SEPARATOR.split(text(cell)) if isinstance(cell, str) else (cell,)
    return tuple(dict.fromkeys(filter(None, map(optional_id, parts))))


def department(cell: object) -> str | None:
    return _fit_for_pool(optional_id(cell) or "") or None


def roles(cell: object) -> tuple[str, ...]:
    return tuple(map(_fit_for_pool, names(cell)))


def _fit_for_pool(value: str) -> str:
    if "#" in value:
        raise ValueError(f"{shown(value)} holds a #, so no #role#department could name it")
    return value


def active(cell: object) -> bool | None:
    return _choice(cell, _YES | _AT_WORK, _NO | _GONE, "yes or no (是 or 否)")


def not_left(cell: object) -> bool | None:
    return _choice(cell, _NO | _AT_WORK, _YES | _GONE, "yes or no (是 or 否)")


def status(cell: object) -> bool | None:
    """Words only: a status of 0 is a live account in some systems and a closed one in others."""
    return _choice(cell, _AT_WORK, _GONE, "active or inactive (在职 or 离职), or add a column named active")


def says_gone(cell: object) -> bool:
    """For a column that is not relied on, and so may hold anything."""
    return str(cell).strip().casefold() in _GONE


def is_cross(cell: object) -> bool:
    return text(cell).translate(_HALF_WIDTH).casefold() == "x"


def _choice(cell: object, yes: set[str], no: set[str], advice: str) -> bool | None:
    word = text(cell).translate(_HALF_WIDTH).casefold()
    if word and word not in yes and word not in no:
        raise ValueError(f"{shown(cell)} does not say whether the person works here; write {advice}")
    return word in yes if word else None


def weight(cell: object) -> float | None:
    value = unicodedata.normalize("NFKC", text(cell))
    if is_nothing(value):
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", value):
        raise ValueError(f"{shown(value)} could be {value.replace(',', '')} or {value.replace(',', '.')}; write which")
    if not (number := re.fullmatch(r"\+?((?:\d{1,9}(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?0?\d)?) ?(%?)", value)):
        raise ValueError(f"{shown(value)} is not a weight, such as 1, 0.5 or 50%")
    return float(number[1].replace(",", ".")) / (100 if number[2] else 1)
