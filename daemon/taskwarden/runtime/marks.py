"""What the deciding process has in hand, in memory that its parent can read even after its death."""

import mmap
import struct
from collections.abc import Iterable
from typing import NamedTuple

_MARK = struct.Struct("qqd200p")
_NO_TASK = -1
_FLAGS = 2**16  # one for each task that was begun
SIZE = _MARK.size + _FLAGS


class Mark(NamedTuple):
    serial: int  # rises with each chain
    task_id: str | None
    seconds: float  # the chain's time limit; 0 outside its handlers
    handler: str


class Marks:
    """Both sides `begin` a batch with the same ids."""

    def __init__(self, file: int) -> None:
        self._memory = mmap.mmap(file, SIZE)
        self._numbers: dict[str, int] = {}
        self._serial, self._number = 0, _NO_TASK

    def begin(self, task_ids: Iterable[str]) -> None:
        self._numbers = {task_id: number for number, task_id in enumerate(task_ids)}
        self._memory[_MARK.size :] = bytes(_FLAGS)
        self.end()

    def take(self, task_id: str) -> None:
        self._serial += 1
        self._number = self._numbers[task_id]
        self._memory[_MARK.size + self._number % _FLAGS] = 1
        self.leave_chain()

    def enter(self, handler: str, seconds: float | None) -> None:
        _MARK.pack_into(self._memory, 0, self._serial, self._number, seconds or 0, handler.encode())

    def leave_chain(self) -> None:
        self.enter("", None)

    def end(self) -> None:
        self._number = _NO_TASK
        self.leave_chain()

    def read(self) -> Mark:
        serial, number, seconds, handler = _MARK.unpack_from(self._memory)
        task_id = next((task_id for task_id, its in self._numbers.items() if its == number), None)
        return Mark(serial, task_id, seconds, handler.decode(errors="replace"))

    def untried(self) -> set[str]:
        return {task_id for task_id, number in self._numbers.items() if not self._memory[_MARK.size + number % _FLAGS]}
