"""What inspection has to say, as a code with facts, and the putting of that into words."""

from collections.abc import Mapping
from datetime import datetime, tzinfo
from typing import Any

from msgspec import Struct

from taskwarden.inspection.words import SENTENCES
from taskwarden.model.notices import Language
from taskwarden.model.wording.phrases import UNITS

_SECONDS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


class Phrase(Struct, frozen=True):
    code: str
    facts: dict[str, Any] = {}


class Span(Struct, frozen=True):
    """A length of time, as an amount of each unit."""

    units: dict[str, float]

    @classmethod
    def of_seconds(cls, seconds: float) -> "Span":
        """Roughly: the largest unit that fits, and the next."""
        amounts: list[tuple[str, int]] = []
        rest = int(seconds)
        for unit, size in _SECONDS.items():
            amount, rest = divmod(rest, size)
            if amount or amounts:
                amounts.append((unit, amount))
        return cls({unit: amount for unit, amount in amounts[:2] if amount} or {"second": 0})


def say(phrase: Phrase, language: Language, zone: tzinfo) -> str:
    """Plain text, which holds the engine's own: escape it for wherever it is shown."""
    return fill(SENTENCES[phrase.code], phrase.facts, language, zone)


def fill(wording: tuple[str, str], facts: Mapping[str, Any], language: Language, zone: tzinfo) -> str:
    worded = {name: fact_in_words(fact, language, zone) for name, fact in facts.items()}
    return wording[language == "zh"].format_map(worded)


def fact_in_words(fact: object, language: Language, zone: tzinfo) -> str:
    chinese = language == "zh"
    match fact:
        case None:
            return "未知" if chinese else "unknown"
        case int():
            return f"{fact:,}"
        case datetime():
            return f"{fact.astimezone(zone):%Y-%m-%d %H:%M}"
        case Phrase():
            return say(fact, language, zone)
        case Span() if chinese:
            return "".join(f"{amount:g}{UNITS[unit]}" for unit, amount in fact.units.items())
        case Span():
            return " ".join(f"{amount:g} {unit}{'s' * (amount != 1)}" for unit, amount in fact.units.items())
        case list():
            return ("、" if chinese else ", ").join(fact_in_words(part, language, zone) for part in fact)
    return str(fact)
