"""A JVM in a private folder. Both go when this process ends, even by being killed."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from stack.maven import StackError, classes, joined

LOOPBACK = "127.0.0.1"
START_SECONDS = 240
FAST_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xms64m"]
FULL_SPEED = ["-XX:+UseParallelGC", "-XX:-UsePerfData", "-Xms2g"]  # with the optimising compiler


class Jvm:
    def __init__(self, folder: Path, command: Sequence[str]) -> None:
        self.folder = folder
        self._command = command
        self._process: subprocess.Popen[bytes] | None = None

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def start(self) -> None:
        """Start the program, and wait until it has made the file `ready`."""
        ready = self.folder / "ready"
        ready.unlink(missing_ok=True)
        with (self.folder / "log").open("ab") as log:
            # In a session of its own, it outlives a Ctrl-C for as long as its clients need to stop cleanly.
            self._process = subprocess.Popen(
                self._command,
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + START_SECONDS
        while not ready.exists():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                lines = [line for line in self.log().splitlines() if not line.startswith("\t")]
                raise StackError("\n".join([f"{self._command[-1]} did not start:", *lines[-15:]]))
            time.sleep(0.05)

    def stop(self) -> None:
        """Kill the program and keep its folder."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process.communicate()
            self._process = None


@contextmanager
def prepared_jvm(
    main: str, classpath: Sequence[Path], *, heap: str, zone: str = "UTC", options: Sequence[str] = FAST_START
) -> Iterator[Jvm]:
    """Yield a JVM that is not started yet, so that its settings can be put in its folder."""
    command = [
        "java",
        *options,
        f"-Xmx{heap}",
        f"-Duser.timezone={zone}",
        "-Dfile.encoding=UTF-8",
        "-Djava.io.tmpdir=.",
        "-Djava.net.preferIPv4Stack=true",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "-cp",
        joined([classes(["Tether"]), *classpath]),
        "Tether",
        main,
    ]
    with tempfile.TemporaryDirectory(prefix="taskwarden-jvm-") as folder:
        jvm = Jvm(Path(folder), command)
        try:
            yield jvm
        finally:
            jvm.stop()


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        probes = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def write_properties(path: Path, properties: Mapping[str, object]) -> None:
    lines = (f"{name}={value}".replace("\\", "\\\\") for name, value in properties.items())
    path.write_text("\n".join(lines))
