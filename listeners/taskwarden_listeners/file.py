"""Reads events from a JSON Lines file or a pipe, in order."""

import asyncio
import codecs
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from taskwarden.plugin import LARGEST_MESSAGE, Intake, Listener, Message, Rejected, Section
from taskwarden_listeners.sessions import first_of

BYTES_AT_ONCE = 64 * 1024
STANDARD_INPUT = Path("-")

_OPENS_A_LONGER_VALUE = re.compile(rb"\{|\[\s*\{?|\[\s*\{.*\},")


class FileListener(Listener):
    class Settings(Section):
        path: Path

    async def check(self) -> None:
        with self._opened():
            pass

    async def listen(self, intake: Intake, stop: asyncio.Event) -> None:
        in_hand: deque[asyncio.Future[Any]] = deque()

        async def hand_in(descriptor: int) -> None:
            lines = _Lines(self._name)
            while not lines.ended:
                await _readable(descriptor)
                if messages := lines.split(os.read(descriptor, BYTES_AT_ONCE)):
                    in_hand.append(await intake.submit(messages))
                while in_hand and in_hand[0].done():
                    in_hand.popleft()

        with self._opened() as descriptor:
            intake.report(connected=True)
            await first_of(hand_in(descriptor), stop.wait())
        await asyncio.gather(*in_hand)

    @property
    def _name(self) -> str:
        return "stdin" if self.settings.path == STANDARD_INPUT else str(self.settings.path.name)

    @contextmanager
    def _opened(self) -> Iterator[int]:
        path = self.settings.path
        try:
            # Without O_NONBLOCK, opening a named pipe would hold up everything until it had a writer.
            descriptor = os.dup(0) if path == STANDARD_INPUT else os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                yield descriptor
            finally:
                os.close(descriptor)
        except OSError as error:
            raise Rejected(f"Cannot read {path}: {error.strerror}.") from None


async def _readable(descriptor: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    was_blocking = os.get_blocking(descriptor)
    try:
        loop.add_reader(descriptor, ready.set)
        os.set_blocking(descriptor, was_blocking)  # uvloop changes it, also for our own output and the user's shell
    except PermissionError:  # a regular file, which is always ready
        loop.call_soon(ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)


class _Lines:
    """Cuts chunks into lines. An oversized line is measured, and never held whole."""

    def __init__(self, name: str) -> None:
        self.ended = False
        self._name = name
        self._number = 0
        self._begun = False
        self._kept = bytearray()
        self._size = 0
        self._last_byte = b""

    def split(self, chunk: bytes) -> list[Message]:
        """An empty chunk is the end of the file."""
        if not chunk:
            self.ended = True
            return [self._finish()] if self._size else []
        first, *others = chunk.split(b"\n")
        self._extend(first)
        if not others:
            return []
        messages = [self._finish(), *(self._message(line.removesuffix(b"\r")) for line in others[:-1])]
        self._extend(others[-1])
        return messages

    def _extend(self, piece: bytes) -> None:
        self._kept += piece[: LARGEST_MESSAGE - len(self._kept)]
        self._size += len(piece)
        self._last_byte = piece[-1:] or self._last_byte

    def _finish(self) -> Message:
        size = self._size - (self._last_byte == b"\r")
        del self._kept[size:]
        message = self._message(bytes(self._kept), size)
        self._kept, self._size, self._last_byte = bytearray(), 0, b""
        return message

    def _message(self, line: bytes, size: int = 0) -> Message:
        self._number += 1
        if not self._begun and (text := line.removeprefix(codecs.BOM_UTF8).strip()):
            self._begun = True
            self._refuse_other_formats(text)
        return Message(line, f"{self._name}:{self._number}", size)

    def _refuse_other_formats(self, first_line: bytes) -> None:
        """Each of their lines would become a dead letter."""
        if first_line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise Rejected(f"{self._name} is UTF-16 text: save it as UTF-8.")
        if b"\0" in first_line[:4]:
            raise Rejected(f"{self._name} is not UTF-8 text: unpack it if it is compressed, or save it as UTF-8.")
        if _OPENS_A_LONGER_VALUE.fullmatch(first_line):
            raise Rejected(
                f"{self._name} spreads its JSON over several lines, and each event or array must be on one:"
                " `jq -c . FILE | taskwarden replay -` does that."
            )
