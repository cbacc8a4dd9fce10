"""Keeps, for each person of a case, the few holdings by which four eyes could bar them, however many they have.

The rule looks through a whole case for each task. Given only these, it comes to the same verdict in constant time.
"""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from taskwarden.model.cases import Case, Holding

ALIKE_KEPT = 3  # two can be of the task that is judged: the engine's and our record's


class Hands:
    def __init__(self, holdings: Iterable[Holding] = ()) -> None:
        self._kept: dict[str, list[Holding]] = {}
        for holding in holdings:
            self.add(holding)

    @classmethod
    def of_case(cls, case: Case) -> "Hands":
        still_open = {task_id for task_id, holding in case.holdings.items() if holding.is_open}
        return cls(replace(holding, is_open=holding.task_id in still_open) for holding in case.all_holdings())

    def add(self, holding: Holding) -> None:
        """One at another step always bars. At the same step, those do that are least like an earlier visit."""
        for person in set(filter(None, holding.people)):
            ranked = sorted([holding, *self._kept.get(person, ())], key=_recency, reverse=True)
            alike = [held for held in ranked if _place(held) == _place(ranked[0])]
            elsewhere = [held for held in ranked if _place(held) != _place(ranked[0])]
            self._kept[person] = alike[:ALIKE_KEPT] + elsewhere[:1]

    def beside(self, task_id: str, person: str) -> list[Holding]:
        return [holding for holding in self._kept.get(person, ()) if holding.task_id != task_id]


def _place(holding: Holding) -> tuple[str | None, str | None]:
    return holding.instance_id, holding.step


def _recency(holding: Holding) -> tuple[bool, bool, datetime | None]:
    return holding.is_open, holding.began is None, holding.began
