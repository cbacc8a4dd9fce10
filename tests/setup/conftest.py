import uuid

import asyncpg
import pytest

from tests.fixtures.network import changed_url


@pytest.fixture
async def new_role(postgres):
    """Makes a role with no rights. Returns its name, and its URL for a database."""

    async def make(database_url):
        name = f"warden_{uuid.uuid4().hex}"
        connection = await asyncpg.connect(postgres.url())
        await connection.execute(f"create role {name} login password 's3cret'")
        await connection.close()
        return name, changed_url(database_url, login=f"{name}:s3cret")

    return make
