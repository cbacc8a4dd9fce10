"""What the tests of the deployment files share."""

import asyncio
import socket

import aiohttp

from stack import ROOT

DEPLOY = ROOT / "deploy"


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
