"""The messages between the daemon and a process that it has spawned: pickles, each after its length."""

import asyncio
import copyreg
import io
import pickle
import socket
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

_HEAD = 8


def _read_only(mapping: dict[Any, Any]) -> Mapping[Any, Any]:
    return MappingProxyType(mapping)


class _Pickler(pickle.Pickler):
    dispatch_table = copyreg.dispatch_table | {MappingProxyType: lambda proxy: (_read_only, (dict(proxy),))}


def packed(message: object) -> bytes:
    _Pickler(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(message)
    return buffer.getvalue()


async def send(line: socket.socket, message: bytes) -> None:
    await asyncio.get_running_loop().sock_sendall(line, len(message).to_bytes(_HEAD) + message)


async def receive(line: socket.socket) -> bytes | None:
    """None if the other side has gone."""
    message = bytearray()
    while len(message) < _HEAD or len(message) < _HEAD + int.from_bytes(message[:_HEAD]):
        if not (part := await asyncio.get_running_loop().sock_recv(line, 2**18)):
            return None
        message += part
    return bytes(message[_HEAD:])
