"""A real Mosquitto, with an open port and, on request, one that wants TLS, a client certificate and a password."""

import getpass
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from stack.jvm import LOOPBACK, free_ports
from stack.maven import StackError
from stack.programs import comes_up, installed

USERNAME, PASSWORD, KEY_PASSWORD = "taskwarden", "br0ker-s3cret", "key-s3cret"


class Mosquitto:
    def __init__(self, folder: Path, *settings: str) -> None:
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None
        self.port, self.secure_port = free_ports(2)
        self.url = f"mqtt://{LOOPBACK}:{self.port}"
        self._settings = [
            f"user {getpass.getuser()}",
            "per_listener_settings true",
            "persistence true",
            f"persistence_location {folder}/",
            "max_queued_messages 0",
            "set_tcp_nodelay true",
            f"listener {self.port} {LOOPBACK}",
            "allow_anonymous true",
            *settings,
        ]

    def secure(self) -> dict[str, str]:
        """Add the second port, and return the listener's settings that reach it."""
        for command in (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem"
            f" -subj /CN=broker -addext subjectAltName=IP:{LOOPBACK}",
            f"openssl pkey -in key.pem -aes128 -passout pass:{KEY_PASSWORD} -out locked.pem",
            f"mosquitto_passwd -c -b passwords {USERNAME} {PASSWORD}",
        ):
            subprocess.run(command.split(), cwd=self._folder, check=True, capture_output=True)
        self._settings += [f"listener {self.secure_port} {LOOPBACK}", "password_file passwords"]
        self._settings += ["cafile cert.pem", "certfile cert.pem", "keyfile key.pem", "require_certificate true"]
        self.stop()
        self.start()
        certificate, key = str(self._folder / "cert.pem"), str(self._folder / "locked.pem")
        files = {"ca_file": certificate, "cert_file": certificate, "key_file": key, "key_password": KEY_PASSWORD}
        return files | {"url": f"mqtts://{LOOPBACK}:{self.secure_port}", "username": USERNAME, "password": PASSWORD}

    def start(self) -> None:
        command = [installed("mosquitto"), "-c", "conf"]
        (self._folder / "conf").write_text("\n".join([*self._settings, ""]))
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        if not comes_up(self._process, self.port):
            raise StackError(f"Mosquitto did not start:\n{(self._folder / 'log').read_text()}")

    def stop(self) -> None:
        """It saves its sessions, and `start` brings them back."""
        if self._process:
            self._process.terminate()
            self._process.wait()


@contextmanager
def running_mosquitto(*settings: str) -> Iterator[Mosquitto]:
    """`settings` are further lines of its configuration, for the open port."""
    with TemporaryDirectory(prefix="taskwarden-mosquitto-") as folder:
        broker = Mosquitto(Path(folder), *settings)
        try:
            broker.start()
            yield broker
        finally:
            broker.stop()
