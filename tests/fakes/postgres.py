"""A real PostgreSQL server of the tests' own, on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import asyncpg

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")


class Postgres:
    def __enter__(self):
        initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        assert initdb, "PostgreSQL's server programs are not installed."
        self._programs = Path(initdb).resolve().parent
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._folder = tempfile.mkdtemp(prefix="docent-postgres-")
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._names = (f"test{number}" for number in itertools.count())
        self._run("initdb", "--auth=trust", "--username=docent", "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder} -F"
        self._run("pg_ctl", "start", "--wait", "--log", f"{self._folder}/log", "--options", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode", "fast")

    async def new_database(self):
        """The URL of an empty one."""
        server, name = f"postgresql://docent@127.0.0.1:{self._port}", next(self._names)
        connection = await asyncpg.connect(f"{server}/postgres")
        await connection.execute(f"CREATE DATABASE {name}")
        await connection.close()
        return f"{server}/{name}"

    @contextmanager
    def pooled(self, url):
        """That database's URL through a PgBouncer with default settings, which means session mode."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        Path(self._folder, "users").write_text('"docent" ""')
        Path(self._folder, "pool.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = trust\nauth_file = users\n"
        )
        command = [PGBOUNCER, "pool.ini"]
        with subprocess.Popen(command, user=self._user, cwd=self._folder, stderr=subprocess.PIPE, text=True) as pooler:
            try:
                assert any("process up" in line for line in pooler.stderr)
                yield url.replace(f":{self._port}/", f":{port}/")
            finally:
                pooler.kill()

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", f"{self._folder}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)
