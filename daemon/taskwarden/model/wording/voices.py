"""How people, pools and times are named, and in which language."""

from collections.abc import Callable, Iterable
from datetime import datetime, tzinfo

from taskwarden.model.durations import parse_duration
from taskwarden.model.notices import Language
from taskwarden.model.people import ANY, Directory, pool_named
from taskwarden.model.wording.phrases import STRATEGIES, UNITS, Bilingual

NameOf = Callable[[str], str]

_WEEKDAYS = (("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"), tuple(f"周{day}" for day in "一二三四五六日"))


class Voice:
    """For an operator: pools, times and strategies are as the settings write them."""

    def __init__(self, name_of: NameOf = str, language: Language = "en") -> None:
        self._name_of = name_of
        self._side = int(language == "zh")

    def say(self, phrase: Bilingual, /, **facts: object) -> str:
        return phrase[self._side].format_map(facts)

    def listing(self, parts: Iterable[str]) -> str:
        return self.say((", ", "、")).join(parts)

    def assignee(self, assignee: str) -> str:
        if (pool := pool_named(assignee)) and pool.is_of_candidates:
            return self.say(("its candidates", "候选人"))
        return assignee if pool else self._name_of(assignee)

    def department(self, department: str) -> str:
        return department

    def strategy(self, name: str) -> str:
        return name

    def instant(self, iso: str) -> str:
        return iso

    def length(self, iso: str) -> str:
        return iso


class OfficeVoice(Voice):
    """For a supervisor: the directory's names, and the office's own clock."""

    def __init__(self, directory: Directory, zone: tzinfo, language: Language) -> None:
        super().__init__(directory.name_of, language)
        self._directory = directory
        self._zone = zone

    def assignee(self, assignee: str) -> str:
        """With the id, because two people may have one name."""
        if pool := pool_named(assignee):
            if pool.is_of_candidates:
                return super().assignee(assignee)
            place = self.department(pool.department)
            return self.say(("the {role} pool of {place}", "{place}的{role}岗位"), role=pool.role, place=place)
        name = self._name_of(assignee)
        if name == assignee or name.startswith(f"{assignee} "):
            return name
        return self.say(("{name} ({id})", "{name}（{id}）"), name=name, id=assignee)

    def department(self, department: str) -> str:
        if department == ANY:
            return self.say(("all departments", "所有部门"))
        known = self._directory.departments.get(department)
        return known.name if known and known.name else department

    def strategy(self, name: str) -> str:
        return self.say(STRATEGIES[name]) if name in STRATEGIES else name

    def moment(self, moment: datetime) -> str:
        local = moment.astimezone(self._zone)
        weekday = _WEEKDAYS[self._side][local.weekday()]
        return self.say(("{day} {at:%Y-%m-%d %H:%M}", "{at:%Y-%m-%d} {day} {at:%H:%M}"), day=weekday, at=local)

    def instant(self, iso: str) -> str:
        return self.moment(datetime.fromisoformat(iso))

    def length(self, iso: str) -> str:
        days, time = parse_duration(iso)
        minutes, seconds = divmod(time.total_seconds(), 60)
        counts = zip(("day", "hour", "minute", "second"), (days, *divmod(minutes, 60), seconds), strict=True)
        parts = (f"{count:g} {self.say((unit + 's' * (count != 1), UNITS[unit]))}" for unit, count in counts if count)
        return " ".join(parts) or "0"
