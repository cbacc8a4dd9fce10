"""Failed work, and what is to become of it."""

from datetime import datetime
from typing import Literal, Self, TypeAlias

from msgspec import Struct

from taskwarden.model.errors import Rejected, TaskwardenError, Unavailable

LONGEST_CAUSE = 2000

Kind: TypeAlias = Literal["unavailable", "rejected", "unexpected"]


class Failure(Struct, frozen=True):
    kind: Kind
    cause: str
    attempts: int  # in a row and of this kind, this one included
    since: datetime
    retry_after: float | None = None  # seconds, where the other side said so

    @classmethod
    def of(cls, error: BaseException, now: datetime, previous: "Failure | None" = None) -> Self:
        kind: Kind = "unexpected"
        if isinstance(error, Unavailable):
            kind = "unavailable"
        elif isinstance(error, Rejected):
            kind = "rejected"
        attempts, since = 1, now
        if previous and previous.kind == kind:
            attempts, since = previous.attempts + 1, previous.since
        return cls(kind, cause_of(error), attempts, since, getattr(error, "retry_after", None))


class Verdict(Struct, frozen=True):
    retry_at: datetime | None
    dead: bool = False  # on show as a dead letter, whether or not it is tried again


def cause_of(error: BaseException) -> str:
    """The error on one line that PostgreSQL can store."""
    text = str(error) if isinstance(error, TaskwardenError) else f"{type(error).__name__}: {error}"
    storable = text[:LONGEST_CAUSE].replace("\0", "").encode(errors="backslashreplace").decode()
    return " ".join(storable.split())
