"""Servers of the tests' own, each on a socket in a temporary folder."""

import atexit
import os
import shutil
import socket
import subprocess
import tempfile
import time
from functools import cache
from itertools import count
from pathlib import Path

import pytest

PASSWORD = "p@ss 'wörd/7"
_numbers = count()


# This computer, by an address that Ponkan takes for another's.
ELSEWHERE = "127.0.0.2"


@cache
def port_of(system):
    try:
        with socket.create_server((ELSEWHERE, 0)) as listener:
            return listener.getsockname()[1]
    except OSError:
        pytest.skip("there is no second loopback address")


def certify(folder, name):
    """Makes an authority's ca.pem, and the server.pem and server.key that it signs for `name`."""
    if not shutil.which("openssl"):
        pytest.skip("there is no openssl program")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", f"subjectAltName={name}"]
    signed += ["-addext", "basicConstraints=CA:FALSE"]
    for own, more in (("ca", []), ("server", signed)):
        command = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            f"/CN={own}",
        ]
        command += ["-keyout", f"{own}.key", "-out", f"{own}.pem", *more]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)


@cache
def server_folder(remote=False):
    """Started once in each process, and stopped with it. A `remote` one listens ELSEWHERE."""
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
        "local all admin trust\nlocal all all scram-sha-256\nhost all all 127.0.0.0/8 password\n"
    )
    options = f"-c listen_addresses='' -c fsync=off -p 5432 -k {folder}"
    if remote:
        certify(folder, f"IP:{ELSEWHERE}")
        if user:
            shutil.chown(folder / "server.key", user)
        options += f" -h {ELSEWHERE} -p {port_of('postgresql')} -c ssl=on"
        options += f" -c ssl_cert_file={folder}/server.pem -c ssl_key_file={folder}/server.key"
    call("pg_ctl", "start", "--wait", "-l", folder / "log", "-o", options)
    atexit.register(call, "pg_ctl", "stop", "--mode=immediate")
    Postgresql(folder, "postgres", port_of("postgresql") if remote else 5432).run(
        "CREATE ROLE ana LOGIN PASSWORD '{}' IN ROLE pg_read_all_data".format(
            PASSWORD.replace("'", "''")
        )
    )
    return folder


class Postgresql:
    """`place` is a node's settings. `run` goes by the driver, with none of Ponkan's code."""

    def __init__(self, folder, name, port=5432):
        self.port = port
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
            host=host, port=self.port, dbname=name, user="admin", autocommit=True
        ) as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


@cache
def mysql_socket(remote):
    """Its clock is Shanghai's, its text latin1, its tables MyISAM and its mode lax.

    A `remote` one has New York's clock, and listens ELSEWHERE with a certificate for another name.
    """
    server = shutil.which("mariadbd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not (server and shutil.which("mariadb-install-db")):
        pytest.skip("there is no MariaDB server program")
    folder = Path(tempfile.mkdtemp(prefix="ponkan-my-"))
    atexit.register(shutil.rmtree, folder)
    options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
    options += ["--debug-no-sync", "--innodb-flush-log-at-trx-commit=0", f"--tmpdir={folder}"]
    install = ["mariadb-install-db", *options, "--auth-root-authentication-method=normal"]
    subprocess.run([*install, "--skip-test-db", "--force"], check=True, capture_output=True)
    options += [f"--socket={folder}/socket", f"--log-error={folder}/log"]
    if remote:
        certify(folder, "DNS:db.invalid")
        options += [f"--bind-address={ELSEWHERE}", f"--port={port_of('mysql')}"]
        options += [f"--ssl-cert={folder}/server.pem", f"--ssl-key={folder}/server.key"]
        options += ["--skip-name-resolve"]
    else:
        options += ["--skip-networking"]
    options += ["--sql-mode=", "--default-storage-engine=MyISAM", "--character-set-server=latin1"]
    options += ["--user=root"] * (os.geteuid() == 0)
    variables = os.environ | {"TZ": "EST5EDT,M3.2.0,M11.1.0" if remote else "CST-8"}
    process = subprocess.Popen([server, *options], env=variables, stderr=subprocess.DEVNULL)
    atexit.register(process.wait)
    atexit.register(process.kill)
    while not (folder / "socket").exists():
        assert process.poll() is None, (folder / "log").read_text()
        time.sleep(0.05)
    ana = "ana@'127.%'" if remote else "ana@localhost"
    Mysql(folder / "socket", "mysql").run(
        "CREATE USER {} IDENTIFIED BY '{}'".format(ana, PASSWORD.replace("'", "''")),
        f"GRANT SELECT ON *.* TO {ana}",
    )
    return folder / "socket"


class Mysql:
    def __init__(self, socket, name):
        self.place = {"system": "mysql", "host": str(socket), "database": name, "user": "root"}

    @classmethod
    def fresh(cls, remote=False):
        socket, name = mysql_socket(remote), f"test{next(_numbers)}"
        cls(socket, "mysql").run(f"CREATE DATABASE {name}")
        return cls(socket, name)

    def run(self, *statements):
        import pymysql

        with pymysql.connect(
            unix_socket=self.place["host"],
            database=self.place["database"],
            user="root",
            autocommit=True,
            sql_mode="ANSI_QUOTES",
            init_command="SET default_storage_engine = InnoDB",
            ssl_disabled=True,
        ) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall())


class Sqlite:
    def __init__(self, path):
        self.place = {"path": path}

    def run(self, *statements):
        import sqlite3
        from contextlib import closing

        with closing(sqlite3.connect(self.place["path"], isolation_level=None)) as connection:
            return [connection.execute(statement).fetchall() for statement in statements][-1]
