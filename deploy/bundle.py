"""Makes one archive that installs on a closed network. Run it with `make bundle`."""

import argparse
import hashlib
import platform
import shutil
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

from stack import ROOT
from stack.maven import FORWARDER, StackError, forwarder_jar, run

UV = Path(sys.executable).with_name("uv")
GLIBC = 28  # 2.28, as in RHEL 8 and Debian 10. Left to itself, pip would choose wheels for this machine's.
COPY_LIBRARIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def add_wheels(folder: Path, python: str, machine: str, extras: list[str]) -> None:
    """Our own, and all that it needs on the target, at the locked versions."""
    wheels, pins = folder / "wheels", folder / "requirements.txt"
    quiet = ("--quiet", "--system-certs", "--python", sys.executable)
    run(UV, "build", *quiet, "--wheel", "--no-create-gitignore", "--out-dir", wheels, ROOT)
    target = (f"--python-version={python}", f"--python-platform={machine}-manylinux_2_{GLIBC}")
    wanted = (f"--constraints={ROOT / 'requirements.lock'}", *(f"--extra={extra}" for extra in extras))
    output = ("--no-header", "--no-annotate", f"--output-file={pins}")
    run(UV, "pip", "compile", *quiet, *target, *wanted, *output, ROOT / "pyproject.toml")
    tags = [*(f"manylinux_2_{minor}" for minor in range(GLIBC, 4, -1)), "manylinux2014"]
    run(
        *(sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"),
        *(f"--python-version={python}", *(f"--platform={tag}_{machine}" for tag in tags)),
        *(f"--dest={wheels}", f"--requirement={pins}"),
    )
    (folder / "MADE_FOR").write_text(f"Python {python} on {machine}\n")


def add_forwarder(folder: Path) -> None:
    folder.mkdir()
    pom = FORWARDER / "pom.xml"
    for file in (forwarder_jar(), pom):
        shutil.copy(file, folder)
    options = ("-DincludeScope=runtime", f"-DoutputDirectory={folder / 'lib'}")
    run("mvn", "--batch-mode", "--quiet", "--file", pom, COPY_LIBRARIES, *options)


def add_manual(folder: Path) -> None:
    for page in (*ROOT.glob("README*.md"), ROOT / "CHANGELOG.md"):
        shutil.copy(page, folder)
    # Compose builds from a clone, and its folder may hold passwords.
    left_out = shutil.ignore_patterns("bundle.py", "compose", "forwarder", "__pycache__", ".*")
    shutil.copytree(ROOT / "deploy", folder / "deploy", ignore=left_out)
    shutil.copytree(ROOT / "docs", folder / "docs")


def checksums(files: list[Path], base: Path) -> str:
    return "".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.relative_to(base)}\n" for file in files)


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if entry.mode & 0o100 else 0o644
    entry.uid, entry.gid, entry.uname, entry.gname, entry.mode = 0, 0, "", "", mode
    return entry


def make_bundle(out: Path, python: str, machine: str, extras: list[str], *, forwarder: bool) -> Path:
    name = f"taskwarden-{PROJECT['version']}"
    archive = out / f"{name}-py{python}-{machine}.tar.gz"
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if forwarder:
            add_forwarder(folder / "forwarder")
        add_wheels(folder, python, machine, extras)
        add_manual(folder)
        (folder / "SHA256SUMS").write_text(checksums(sorted(filter(Path.is_file, folder.rglob("*"))), folder))
        out.mkdir(parents=True, exist_ok=True)
        with tarfile.open(archive, "w:gz", compresslevel=1) as tar:  # wheels and jars are compressed already
            tar.add(folder, name, filter=anonymous)
    Path(f"{archive}.sha256").write_text(checksums([archive], out))
    return archive


def main() -> None:
    ours = "aarch64" if platform.machine() in ("aarch64", "arm64") else "x86_64"
    parser = argparse.ArgumentParser(prog="make bundle ARGS=", description=__doc__)
    add = parser.add_argument
    add("--python", default=".".join(platform.python_version_tuple()[:2]), help="the target's (default: %(default)s)")
    add("--machine", default=ours, choices=("x86_64", "aarch64"), help="the target's (default: %(default)s)")
    add("--extra", action="append", default=[], choices=list(PROJECT["optional-dependencies"]), help="add this extra")
    add("--no-forwarder", action="store_true", help="leave out the jar, which needs Java and Maven to build")
    add("--out", type=Path, default=Path("dist"), help="the archive's folder (default: %(default)s)")
    given = parser.parse_args()
    major, _, minor = given.python.partition(".")
    if not (major == "3" and minor.isdecimal() and int(minor) >= 11):
        parser.error("--python takes 3.11 or later, without a patch number")
    try:
        print(make_bundle(given.out, given.python, given.machine, given.extra, forwarder=not given.no_forwarder))
    except (StackError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
