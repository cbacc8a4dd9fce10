"""No container is run. The file is read by Compose, and its roles, settings and commands are tried on PostgreSQL."""

import re
import shutil

import asyncpg
import pytest
import yaml

from taskwarden.demo.engine import SimulatedEngine, create_tables
from taskwarden.demo.postgres import embedded_postgres
from tests.deploy.support import DEPLOY
from tests.fixtures.daemon import clean_environment, taskwarden
from tests.fixtures.machine import needs, run
from tests.fixtures.postgres import ZONE
from tests.runtime.support import new_task

FOLDER = DEPLOY / "compose"
PASSWORDS = {name: name.lower() for name in re.findall(r"\$\{(\w+):\?", (FOLDER / "compose.yaml").read_text())}

pytestmark = needs("docker-compose")


@pytest.fixture(scope="module")
def services():
    environment = clean_environment(**PASSWORDS, ZONE=ZONE.key)
    config = run("docker-compose", "--file", FOLDER / "compose.yaml", "config", env=environment)
    return yaml.safe_load(config)["services"]


def test_what_it_mounts_and_builds_is_there(services):
    written = yaml.safe_load((FOLDER / "compose.yaml").read_text())["services"]
    assert written.keys() == services.keys()
    for service in written.values():
        files = [volume.partition(":")[0] for volume in service.get("volumes", ()) if volume.startswith(".")]
        files += [f"{build['context']}/{build['dockerfile']}" for build in [service.get("build")] if build]
        assert [file for file in files if not (FOLDER / file).is_file()] == []
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))


async def test_its_roles_and_settings_let_the_daemon_allocate(services, tmp_path):
    shutil.copy(FOLDER / "taskwarden.toml", tmp_path)
    (tmp_path / "people.csv").write_text("id,department,roles\nu1001,north,clerk\n")
    with embedded_postgres(tcp=True, settings={"fsync": "off"}) as server:
        server.create_database("engine")
        psql = (server.binaries / "psql", "--set=ON_ERROR_STOP=1", f"--file={FOLDER}/roles.sql", server.url("engine"))
        run(*psql, env=clean_environment(**services["postgres"]["environment"]))
        here = f"@127.0.0.1:{server.port}/"
        variables = {
            name: value.replace("@postgres/", here) for name, value in services["migrate"]["environment"].items()
        }

        migration = taskwarden(tmp_path, *services["migrate"]["command"], **variables)  # before the engine has started
        assert migration.returncode == 0, migration.stderr
        login = "{SPRING_DATASOURCE_USERNAME}:{SPRING_DATASOURCE_PASSWORD}".format(**services["engine"]["environment"])
        async with asyncpg.create_pool(f"postgresql://{login}{here}engine", min_size=1) as pool:
            async with pool.acquire() as connection:
                await create_tables(connection)
            engine = SimulatedEngine(pool, ZONE)
            task = await new_task(engine)
            for command in (["directory", "import", "--people", "people.csv"], ["sweep"]):
                assert taskwarden(tmp_path, *command, **variables).returncode == 0

            assert await engine.assignee(task) == "u1001"
