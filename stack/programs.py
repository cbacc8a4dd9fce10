"""Programs that come as system packages."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from stack.jvm import LOOPBACK
from stack.maven import StackError, run


def find(program: str) -> str | None:
    """Debian keeps servers in /usr/sbin, which is not on an ordinary user's PATH."""
    return shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))


def installed(program: str) -> str:
    if (path := find(program)) is None:
        raise StackError(f"There is no {program}: install the package of that name.")
    return path


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def comes_up(server: subprocess.Popen[bytes], port: int) -> bool:
    """Wait until it listens, or ends."""
    while server.poll() is None:
        if is_listening(port):
            return True
        time.sleep(0.01)
    return False


def self_signed(folder: Path) -> tuple[Path, Path]:
    """A certificate for loopback's address alone, and its key."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -addext subjectAltName=IP:{LOOPBACK}"
    run("openssl", *request.split(), "-subj", "/CN=test", "-keyout", key, "-out", certificate)
    return certificate, key
