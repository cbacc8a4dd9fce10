"""The docs' examples work, and their links lead somewhere."""

import re
import subprocess
import sys

import pytest

from stack import ROOT
from tests.fixtures import manual
from tests.fixtures.daemon import clean_environment, event, prepare, site_for, taskwarden, write_settings
from tests.runtime.support import POOL, clerks

PAGES = [ROOT / "README.md", ROOT / "README.zh.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```|`[^`\n]*`(?=[^\]])", "", page.read_text(), flags=re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []


@pytest.fixture
def example(tmp_path):
    """The plugin page's package, built and installed into a folder of its own. Returns the variables that find it."""
    manual.write_files("plugins.md", tmp_path)
    install = ["uv", "pip", "install", "--quiet", "--system-certs", "--python", sys.executable, "--target", "installed"]
    subprocess.run([sys.executable, "-m", *install, "."], cwd=tmp_path, check=True)
    return {"PYTHONPATH": str(tmp_path / "installed")}


async def test_the_example_handler_passes_its_own_test_and_runs_for_real(example, tmp_path, engine, database_url):
    own_test = subprocess.run(  # noqa: ASYNC221
        [sys.executable, "-m", "pytest", "test_recusal.py"], cwd=tmp_path, env=clean_environment(**example)
    )
    assert own_test.returncode == 0

    task = await engine.create_task(await engine.start(variables={"related": "a, b"}), "review", POOL)
    await prepare(site_for(database_url), clerks("a", "b", "c"))
    write_settings(tmp_path, database_url, (tmp_path / "taskwarden.toml").read_text())
    (tmp_path / "events.jsonl").write_bytes(event(task))
    assert taskwarden(tmp_path, "replay", "events.jsonl", **example).returncode == 0
    assert await engine.assignee(task) == "c"
