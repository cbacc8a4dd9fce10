"""The bundle is made, unpacked and installed as the manual says, with no index to be had."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from stack import ROOT
from tests.fixtures.daemon import clean_environment
from tests.fixtures.machine import run
from tests.runtime.support import new_task

pytestmark = [pytest.mark.java, pytest.mark.skipif(sys.platform != "linux", reason="a bundle is for Linux")]
NO_INDEX = {"PATH": os.defpath, "PYTHON": sys.executable, "PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1"}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    run("make", "bundle", f"ARGS=--out {out}", cwd=ROOT)
    [archive] = out.glob("*.tar.gz")
    run("sha256sum", "--check", f"{archive.name}.sha256", cwd=out)
    run("tar", "--extract", "--file", archive, cwd=out)
    [folder] = out.glob("taskwarden-*/")
    return folder


async def test_it_installs_with_no_index_and_allocates(bundle, engine, database_url, tmp_path):
    run(bundle / "deploy/install.sh", tmp_path / "opt", env=NO_INDEX | {"PIP_COMPILE": "0"}, cwd="/")
    (tmp_path / "people.csv").write_text("id,department,roles\nu1001,north,clerk\n")
    task = await new_task(engine)
    environment = clean_environment(TASKWARDEN_DATABASE__URL=database_url, TASKWARDEN_ENGINE__TIMEZONE="Asia/Shanghai")

    for command in (["migrate"], ["directory", "import", "--people", "people.csv"], ["sweep"]):
        run(tmp_path / "opt/bin/taskwarden", *command, env=environment, cwd=tmp_path)

    assert await engine.assignee(task) == "u1001"
    run(tmp_path / "opt/bin/python", "-I", "-c", "import taskwarden.web.service, taskwarden_listeners.kafka, cramjam")


def test_it_holds_the_forwarder_and_a_checksum_of_every_file(bundle):
    files = [path for path in bundle.rglob("*") if path.is_file() and path.name != "SHA256SUMS"]

    assert run("sha256sum", "--check", "SHA256SUMS", cwd=bundle, env=NO_INDEX).count(": OK\n") == len(files)
    assert (bundle / "README.zh.md").exists()
    assert list(bundle.glob("forwarder/lib/kafka-clients-*.jar"))
    with zipfile.ZipFile(bundle / "forwarder/taskwarden-forwarder.jar") as jar:
        assert "io/taskwarden/forwarder/Forwarder.class" in jar.namelist()


@pytest.mark.parametrize(
    ("file", "text", "complaint"),
    [("wheels/asyncpg-*", "", "is damaged"), ("MADE_FOR", "Python 3.99 on aarch64", "is for Python 3.99 on aarch64")],
)
def test_a_damaged_or_unfit_one_installs_nothing(bundle, tmp_path, file, text, complaint):
    copy = shutil.copytree(bundle, tmp_path / "copy")
    next(copy.glob(file)).write_text(text)

    done = subprocess.run([copy / "deploy/install.sh", tmp_path / "opt"], env=NO_INDEX, capture_output=True, text=True)

    assert done.returncode == 1
    assert complaint in done.stderr
    assert not (tmp_path / "opt").exists()
