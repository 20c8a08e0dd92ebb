"""A dialect that Ponkan does not know, and servers that are only played."""

import socket
import sqlite3
import struct
import sys
import threading
from contextlib import contextmanager, suppress

import pandas as pd
import pytest
import sqlalchemy
from database_servers import ELSEWHERE, Sqlite, port_of
from helpers import chain
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite

from ponkan.streams import Stream, StreamError
from ponkan.streams.context import Monitor

PLACE = {"system": "other", "dialect": "toy", "host": "localhost", "database": "x", "user": "ana"}
# A MySQL server's, which offers no encryption.
HELLO = b"\x0a5.7.0\0" + b"\1\0\0\0" + b"12345678\0" + b"\xff\xf7"
HELLO += b"\x21\2\0\0\0\x15" + bytes(10) + b"123456789012\0"


class Types(Monitor):
    def __init__(self, *answers):
        self.answers, self.complaints = list(answers), []

    def ask_password(self, server, was_wrong):
        self.complaints.append(was_wrong)
        return self.answers.pop(0) if self.answers else None


def source(**settings):
    stream = Stream()
    stream.add("database", id="db", table="t", **settings)
    return stream


@pytest.fixture
def toy(tmp_path, monkeypatch):
    class Toy(SQLiteDialect_pysqlite):
        name = driver = "toy"
        supports_statement_cache, supports_multivalues_insert = False, False

        def create_connect_args(self, url):
            return [url.password], {}

        def connect(self, password):
            if password != "right":
                raise sqlite3.OperationalError("Login failed for user 'ana'")
            return sqlite3.connect(tmp_path / "toy.db")

    monkeypatch.setitem(registry.impls, "toy", lambda: Toy)
    return Sqlite(tmp_path / "toy.db")


def test_any_dialect_is_written_and_read(toy):
    frame = pd.DataFrame({"a": [1, 2], "名 '%": ["007", "行"], "c": [0.5, None]})
    for if_exists in ("fail", "replace", "append"):
        export = ("database_export", PLACE | {"table": "t", "if_exists": if_exists})
        chain(frame, export).run(monitor=Types("wrong", "right"))
    assert toy.run("SELECT * FROM t") == [(1, "007", 0.5), (2, "行", None)] * 2
    assert toy.run("SELECT name FROM sqlite_master") == [("t",)]
    stream = source(**PLACE)
    assert stream.run()["db"]["名 '%"].tolist() == ["007", "行"] * 2
    stream.add("database_export", after="db", table="t", if_exists="replace", **PLACE)
    with pytest.raises(StreamError, match="The stream reads the table"):
        stream.run()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"dialect": "toy?plugin=x"}, "plain name"),
        ({"database": "x;Driver={x.so}"}, "plain name"),
        ({"dialect": "mysql+pymysql"}, "choose SQLite, PostgreSQL or MySQL"),
        ({"dialect": "postgresql+psycopg"}, "choose SQLite, PostgreSQL or MySQL"),
        ({"dialect": "toi"}, "no dialect “toi”"),
        ({"dialect": "mssql+pymssql"}, 'pip install "pymssql"'),
        ({"host": "127.0.0.2"}, "cannot make this system's driver verify.*to none"),
        ({"read": "query", "query": "SELECT 1"}, "cannot be held to reading"),
    ],
)
def test_what_another_system_is_not_given(toy, settings, said, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymssql", None)
    monkeypatch.setattr(sqlalchemy.Engine, "connect", lambda engine: pytest.fail("it connected"))
    with pytest.raises(StreamError, match=said):
        source(**PLACE | settings).run()


@contextmanager
def playing(system, talk, host="127.0.0.1"):
    """A server on loopback, which has `talk` with each client."""

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    talk(client)

    with socket.create_server((host, 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        port = listener.getsockname()[1]
        yield source(system=system, host=host, port=port, database="x", user="ana")


def test_a_postgresql_that_speaks_gbk_is_understood():
    def talk(client):
        while len(client.recv(999)) == 8:  # It asks for encryption.
            client.sendall(b"N")
        client.sendall(b"R" + struct.pack("!II", 8, 3))
        is_right = b"right" in client.recv(999)
        said = '数据库 "x" 不存在' if is_right else '用户 "ana" Password 认证失败'
        fields = f"S致命错误\0C{'3D000' if is_right else '28P01'}\0M{said}\0\0".encode("gbk")
        client.sendall(b"E" + struct.pack("!I", len(fields) + 4) + fields)

    monitor = Types("wrong", "right")
    with playing("postgresql", talk) as stream, pytest.raises(StreamError, match='"x" 不存在'):
        stream.run(monitor=monitor)
    assert monitor.complaints == [False, True]


@pytest.mark.parametrize("system", ["postgresql", "mysql"])
def test_a_server_elsewhere_with_no_encryption_is_told_nothing(system):
    heard, over = [], threading.Event()

    def talk(client):
        if system == "mysql":
            client.sendall(struct.pack("<I", len(HELLO)) + HELLO)
        while len(said := client.recv(999)) == 8:  # PostgreSQL's driver asks for encryption.
            client.sendall(b"N")
        heard.append(said)
        over.set()

    port_of(system)
    with playing(system, talk, ELSEWHERE) as stream:
        with pytest.raises(StreamError, match=r"could not be verified.*SSL.*set it to none"):
            stream.run(monitor=Types("right"))
        assert over.wait(10) and b"ana" not in b"".join(heard)


def test_a_mysql_server_that_asks_for_a_file_gets_none(tmp_path):
    (tmp_path / "marks.txt").write_text("private")
    heard = []

    def talk(client):
        okay, request = b"\0\0\0\2\0\0\0", b"\xfb" + bytes(tmp_path / "marks.txt")
        for number, said in [(0, HELLO), (2, okay), (1, okay), (1, okay), (1, request)]:
            client.sendall(struct.pack("<I", len(said) + (number << 24)) + said)
            heard.append(client.recv(9999))

    with playing("mysql", talk) as stream, pytest.raises(StreamError, match="LOAD_LOCAL"):
        stream.run()
    assert b"SET NAMES utf8mb4" in heard[1] and b"private" not in b"".join(heard)
