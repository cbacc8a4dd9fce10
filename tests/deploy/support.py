"""What the tests of the deployment files share."""

import asyncio
import socket
from contextlib import contextmanager

import aiohttp
import asyncpg

from stack import ROOT
from taskwarden.demo.engine import create_tables
from taskwarden.demo.postgres import embedded_postgres

DEPLOY = ROOT / "deploy"


@contextmanager
def own_postgres():
    """A server that the test may stop, with the engine's tables."""

    async def fill():
        connection = await asyncpg.connect(server.url())
        await create_tables(connection)
        await connection.close()

    with embedded_postgres(settings={"fsync": "off"}) as server:
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            runner.run(fill())
        yield server


async def status(url):
    """None if nothing listens there."""
    try:
        async with aiohttp.ClientSession() as http, http.get(url) as answer:
            return answer.status
    except aiohttp.ClientConnectorError:
        return None


def answers(url, expected):
    """A probe for `eventually`."""

    async def probe():
        return await status(url) == expected

    return probe


class Manager:
    """The socket on which systemd would hear from a service."""

    def __init__(self, address):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.setblocking(False)
        self.socket.bind(address)

    async def hear(self):
        async with asyncio.timeout(60):
            return (await asyncio.get_running_loop().sock_recv(self.socket, 4096)).decode()

    async def hear_until(self, beginning):
        while not (message := await self.hear()).startswith(beginning):
            pass
        return message
