"""A real PostgreSQL for tests, in a temporary folder and on a free loopback port."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _programs():
    if found := shutil.which("pg_ctl"):
        return Path(found).resolve().parent
    if shutil.which("pg_config"):
        folder = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
        if (folder / "pg_ctl").exists():
            return folder
    return None


class Postgres:
    """Use as a context manager. `stop` and `start` play a restart."""

    def __init__(self):
        self._programs = _programs()
        if self._programs is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs PostgreSQL: put pg_ctl or pg_config on PATH")
        self._folder, self._port = Path(tempfile.mkdtemp(prefix="wayin-postgres-")), free_port()
        self._user = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def __enter__(self):
        self._run("initdb", "--username=wayin", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log", "server.log", "--options", options)

    def stop(self, mode="fast"):
        """`immediate` stops it as a crash would."""
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def new_database(self):
        """Create an empty database, and return its URL."""
        server, name = f"postgresql://wayin@127.0.0.1:{self._port}", f"test_{secrets.token_hex(4)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata", self._folder, *arguments]
        subprocess.run(command, cwd=self._folder, check=True, stdout=subprocess.DEVNULL, **self._user)
