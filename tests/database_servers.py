"""A PostgreSQL server of the tests' own, on a socket in a temporary folder."""

import atexit
import os
import shutil
import subprocess
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

import pytest

PASSWORD = "p@ss 'wörd/7"
_numbers = count()


@cache
def server_folder():
    """Started once in each process, and stopped when that ends."""
    pytest.importorskip("psycopg")
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("there is no PostgreSQL server program")
    programs = Path(found[0]).resolve().parent
    # Not under pytest's folder, which other users cannot enter and is too long for a socket.
    folder = Path(tempfile.mkdtemp(prefix="ponkan-pg-"))
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    if user:
        shutil.chown(folder, user)

    def call(program, *arguments):
        command = [programs / program, "-D", folder / "data", *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    atexit.register(shutil.rmtree, folder)
    call("initdb", "--no-sync", "--auth=trust", "-U", "admin", "-E", "UTF8", "--locale=C")
    (folder / "data" / "pg_hba.conf").write_text(
        "local all admin trust\nlocal all all scram-sha-256\n"
    )
    options = f"-c listen_addresses='' -c fsync=off -p 5432 -k {folder}"
    call("pg_ctl", "start", "--wait", "-l", folder / "log", "-o", options)
    atexit.register(call, "pg_ctl", "stop", "--mode=immediate")
    Postgresql(folder, "postgres").run(
        "CREATE ROLE ana LOGIN PASSWORD '{}' IN ROLE pg_read_all_data".format(
            PASSWORD.replace("'", "''")
        )
    )
    return folder


class Postgresql:
    """`place` is a node's settings. `run` goes by the driver, with none of Ponkan's code."""

    def __init__(self, folder, name):
        self.place = {"system": "postgresql", "host": str(folder), "database": name}
        self.place["user"] = "admin"

    @classmethod
    def fresh(cls):
        folder, name = server_folder(), f"test{next(_numbers)}"
        cls(folder, "postgres").run(f"CREATE DATABASE {name}")
        return cls(folder, name)

    def run(self, *statements):
        import psycopg

        host, name = self.place["host"], self.place["database"]
        with psycopg.connect(
            host=host, port=5432, dbname=name, user="admin", autocommit=True
        ) as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


class Sqlite:
    def __init__(self, path):
        self.place = {"path": path}

    def run(self, *statements):
        import sqlite3
        from contextlib import closing

        with closing(sqlite3.connect(self.place["path"], isolation_level=None)) as connection:
            return [connection.execute(statement).fetchall() for statement in statements][-1]
