"""A throwaway PostgreSQL server on loopback. `python -m tests.support.postgres ARGS` runs pytest on one."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
from psycopg.rows import dict_row

# The server that the whole suite runs on, if it does.
SUITE = os.environ.get("NIGHTDESK_TEST_POSTGRES", "")


def programs():
    """The folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


@contextmanager
def server(host="127.0.0.1"):
    """Yields its DATABASE_URL."""
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with socket.create_server((host, 0)) as probe:
        port = probe.getsockname()[1]
    # Not under pytest's own folder, which another user cannot enter.
    with tempfile.TemporaryDirectory(prefix="nightdesk-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs() / program, "--pgdata", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "--username=nightdesk",
            "--auth=trust",
            "--encoding=UTF8",
            "--locale=C.UTF-8",
            "--no-sync",
        )
        Path(folder, "data", "pg_hba.conf").write_text("host all all samenet trust\n")
        options = f"-h {host} -p {port} -k '' -c fsync=off -c timezone=UTC -c max_connections=300"
        run("pg_ctl", "--options", options, "--log", f"{folder}/log", "--wait", "start")
        try:
            yield f"postgres://nightdesk@{host}:{port}/postgres"
        finally:
            run("pg_ctl", "--mode=immediate", "--wait", "stop")


def sql(url, statement, *parameters):
    """Rows as dicts. As for SQLite, a question mark stands for a parameter."""
    with psycopg.connect(url, autocommit=True, row_factory=dict_row) as database:
        cursor = database.execute(statement.replace("%", "%%").replace("?", "%s"), parameters)
        return cursor.fetchall() if cursor.description else []


def new_database(url, *, copy=False):
    """The address of a new database on the same server: an empty one, or a copy."""
    address, _, original = url.rpartition("/")
    name = f"site_{uuid.uuid4().hex}"
    sql(f"{address}/postgres", f"CREATE DATABASE {name} TEMPLATE {original if copy else 'template1'}")
    return f"{address}/{name}"


if __name__ == "__main__":
    if not programs():
        raise SystemExit("PostgreSQL is not installed. On Debian or Ubuntu: sudo apt install postgresql")
    with server() as own:
        env = os.environ | {"NIGHTDESK_TEST_POSTGRES": own}
        raise SystemExit(subprocess.run([sys.executable, "-m", "pytest", *sys.argv[1:]], env=env).returncode)
