import re
import tomllib

import pytest

from stack import ROOT

VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
NAMED = re.compile(r"(?:taskwarden[:-]|newTag: |taskwarden-forwarder</artifactId>\s*<version>)(\d+\.\d+\.\d+)")


@pytest.mark.parametrize(
    "file",
    [
        "deploy/Containerfile",
        "deploy/compose/compose.yaml",
        "deploy/forwarder/pom.xml",
        "deploy/kubernetes/kustomization.yaml",
        "docs/deploying.md",
        "docs/forwarder.md",
    ],
)
def test_it_names_the_present_version(file):
    assert set(NAMED.findall((ROOT / file).read_text(encoding="utf-8"))) == {VERSION}
