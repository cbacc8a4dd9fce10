"""Classpaths, compiled launchers and the forwarder's jar: each built on first need and kept under .cache/."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from stack import ROOT

CACHE = ROOT / ".cache/java"
JAVA = ROOT / "stack/java"
FORWARDER = ROOT / "deploy/forwarder"
BUILD_CLASSPATH = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"


class StackError(Exception):
    """A part of the stack could not be built or started."""


def missing_tools() -> list[str]:
    return [tool for tool in ("java", "javac", "mvn") if shutil.which(tool) is None]


def libraries(*profiles: str) -> list[Path]:
    """The jars that these profiles of java/pom.xml bring."""
    pom = JAVA / "pom.xml"

    def resolve(folder: Path) -> None:
        _maven(pom, f"-P{','.join(profiles)}", BUILD_CLASSPATH, f"-Dmdep.outputFile={folder / 'classpath'}")

    def jars(folder: Path) -> list[Path]:
        return [Path(jar) for jar in (folder / "classpath").read_text().split(os.pathsep)]

    # The jars themselves are in Maven's own repository, which may have been emptied since.
    return jars(_cached("+".join(profiles), [pom], resolve, lambda old: all(map(Path.exists, jars(old)))))


def classes(names: Sequence[str], classpath: Sequence[Path] = ()) -> Path:
    """The folder of these classes of java/src, compiled."""
    sources = [JAVA / f"src/{name}.java" for name in names]

    def compile_into(folder: Path) -> None:
        run("javac", "-proc:none", "-encoding", "UTF-8", "-d", folder, "-cp", joined(classpath), *sources)

    return _cached(sources[0].stem, [JAVA / "pom.xml", *sources], compile_into)


def forwarder_jar() -> Path:
    def package(folder: Path) -> None:
        shutil.copytree(FORWARDER, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target"))
        _maven(folder / "pom.xml", "package")

    sources = [FORWARDER / "pom.xml", *sorted(filter(Path.is_file, (FORWARDER / "src").rglob("*")))]
    return _cached("forwarder", sources, package) / "target/taskwarden-forwarder.jar"


def joined(classpath: Sequence[Path]) -> str:
    return os.pathsep.join(map(str, classpath))


def run(*command: str | Path) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    if done.returncode:
        raise StackError(f"{command[0]} failed:\n{done.stdout[-4000:]}")


def _maven(pom: Path, *arguments: str) -> None:
    run("mvn", "--batch-mode", "--quiet", "--file", pom, *arguments)


def _cached(
    name: str,
    inputs: Sequence[Path],
    build: Callable[[Path], None],
    usable: Callable[[Path], bool] = lambda folder: True,
) -> Path:
    if missing := missing_tools():
        raise StackError(f"Install a JDK (17 or later) and Maven; not on the PATH: {', '.join(missing)}.")
    digest = hashlib.sha256(b"\0".join(path.read_bytes() for path in inputs)).hexdigest()[:12]
    folder = CACHE / f"{name}-{digest}"
    finished = folder / "finished"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (finished.exists() and usable(folder)):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            finished.touch()
    return folder
