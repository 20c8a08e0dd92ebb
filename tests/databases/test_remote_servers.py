"""Servers that Ponkan takes to be on another computer: their certificates, and their clocks."""

import re

import pandas as pd
import pytest
from database_servers import (
    ELSEWHERE,
    PASSWORD,
    Mysql,
    certify,
    mysql_socket,
    port_of,
    server_folder,
)
from helpers import chain, notes

from ponkan.streams import Stream, StreamError
from ponkan.streams.context import Monitor

UNVERIFIED = r"could not be verified.*sent no password.*ca_file.*\(verify\).*none"


class Types(Monitor):
    def __init__(self):
        self.asked = []

    def ask_password(self, server, was_wrong):
        self.asked.append(server)
        return PASSWORD


def source(**settings):
    stream = Stream()
    stream.add("database", id="db", **settings)
    return stream


def asking(system, **settings):
    place = {"system": system, "host": ELSEWHERE, "port": port_of(system), "user": "ana"}
    place["database"] = "postgres" if system == "postgresql" else "mysql"
    return source(query="SELECT 7 AS a", **place | settings)


def reach(system, **settings):
    """The prompts that it took to get an answer."""
    stream, monitor = asking(system, **settings), Types()
    assert stream.run(monitor=monitor)["db"]["a"].tolist() == [7]
    return monitor.asked


@pytest.fixture(params=["postgresql", "mysql"])
def remote(request):
    """A system, and the certificate of its server's authority."""
    folder = server_folder(True) if request.param == "postgresql" else mysql_socket(True).parent
    return request.param, folder / "ca.pem"


def test_a_server_must_prove_who_it_is_unless_the_user_says_otherwise(remote, tmp_path):
    system, ca_file = remote
    with pytest.raises(StreamError, match=UNVERIFIED):
        reach(system)
    certify(tmp_path, f"IP:{ELSEWHERE}")
    with pytest.raises(StreamError, match=UNVERIFIED):
        reach(system, verify="ca", ca_file=tmp_path / "ca.pem")
    assert len(reach(system, verify="ca", ca_file=ca_file)) == 1
    assert not reach(system, verify="ca", ca_file=ca_file)
    # The password that was typed for a verified server is not handed to an unverified one.
    assert "verify=none" in reach(system, verify="none")[0]


def test_the_name_in_the_certificate_counts():
    assert reach("postgresql", ca_file=server_folder(True) / "ca.pem")
    with pytest.raises(StreamError, match=UNVERIFIED):
        reach("mysql", ca_file=mysql_socket(True).parent / "ca.pem")


def test_postgresqls_own_variables_still_hold(monkeypatch):
    ca_file = server_folder(True) / "ca.pem"
    with monkeypatch.context() as only_here:
        only_here.setenv("PGSSLROOTCERT", str(ca_file))
        assert reach("postgresql")
    monkeypatch.setenv("PGSSLMODE", "prefer")
    reach("postgresql")
    monkeypatch.setenv("PGSSLMODE", "verify-full")
    with pytest.raises(StreamError, match="could not be verified"):
        reach("postgresql", verify="none")


@pytest.mark.parametrize("verify", ["none", "ca"])
def test_a_stream_alone_cannot_loosen_the_checks_for_a_stored_password(remote, verify, monkeypatch):
    system, ca_file = remote
    names = ("MYSQL_PWD", "MYSQL_HOST") if system == "mysql" else ("PGPASSWORD", "PGHOST")
    for name, value in zip(names, (PASSWORD, ELSEWHERE), strict=True):
        monkeypatch.setenv(name, value)
    checks = {"verify": verify, "ca_file": ca_file}
    with pytest.raises(StreamError, match="set PONKAN_DB_VERIFY to “") as failure:
        asking(system, **checks).run()
    monkeypatch.setenv("PONKAN_DB_VERIFY", f"full {ca_file}")
    with pytest.raises(StreamError, match="PONKAN_DB_VERIFY"):
        asking(system, **checks).run()
    monkeypatch.setenv("PONKAN_DB_VERIFY", re.search("VERIFY to “(.*)”", str(failure.value))[1])
    assert not reach(system, **checks)


def test_postgresqls_password_file_is_held_to_the_same_rule(monkeypatch, tmp_path):
    ca_file, store = server_folder(True) / "ca.pem", tmp_path / "pgpass"
    store.write_text(f"{ELSEWHERE}:*:*:ana:{PASSWORD}\n", "utf-8")
    store.chmod(0o600)
    monkeypatch.setenv("PGPASSFILE", str(store))
    for checks in ({"verify": "none"}, {"ca_file": ca_file}):
        with pytest.raises(StreamError, match="PONKAN_DB_VERIFY"):
            asking("postgresql", **checks).run()
    monkeypatch.setenv("PGSSLROOTCERT", str(ca_file))
    assert not reach("postgresql")


def test_a_bad_choice_of_authority_is_explained(remote, tmp_path):
    (tmp_path / "notes.pem").write_text("no certificate")
    for name in ("notes.pem", "absent.pem"):
        with pytest.raises(StreamError, match=f"{name}” is missing, or is no certificate"):
            reach(remote[0], ca_file=tmp_path / name)
    with pytest.raises(StreamError, match="choose the CA certificate"):
        reach(remote[0], verify="ca")


@pytest.fixture
def new_york():
    """A table with an instant every 20 minutes around both changes of the clock, and some more."""
    database = Mysql.fresh(remote=True)
    days = [pd.date_range(day, periods=360, freq="20min") for day in ("2024-03-08", "2024-11-01")]
    ends = ["1970-01-01 00:00:01", "2024-01-15 17:00", "2024-07-15 16:00", "2038-01-19 03:14:07"]
    instants = sorted([*days[0], *days[1], *map(pd.Timestamp, ends)])
    rows = ", ".join(f"({id}, '{instant}')" for id, instant in enumerate(instants))
    database.run(
        "SET time_zone = '+0:00'",
        "CREATE TABLE t (id int PRIMARY KEY, a timestamp NULL)",
        f"INSERT INTO t VALUES {rows}, (9999, NULL)",
    )
    return database, pd.Series([*instants, pd.NaT])


def test_a_mysql_query_means_what_it_does_on_the_server_in_any_season(new_york):
    database, _instants = new_york
    noons = "SELECT id, hour(a) h FROM t WHERE a IN ('2024-01-15 12:00', '2024-07-15 12:00')"
    database.run(
        f"CREATE VIEW v AS {noons}",
        "CREATE TABLE u (a timestamp NULL, h int AS (hour(a)) VIRTUAL)",
        "INSERT INTO u (a) VALUES ('2024-01-15 12:00'), ('2024-07-15 12:00')",
    )
    for rows in ({"query": noons}, {"table": "v"}, {"table": "u"}):
        assert source(**database.place, **rows).run()["db"]["h"].tolist() == [12, 12]


def test_mysql_instants_keep_their_own_seasons_offset(new_york):
    database, instants = new_york
    results = source(**database.place, table="t").run()
    assert results["db"]["a"].tolist() == instants.tolist() and not notes(results, "warning")

    copy = ("database_export", database.place | {"table": "u", "if_exists": "append"})
    database.run("CREATE TABLE u LIKE t")
    chain(results["db"], copy).run()
    assert database.run("SELECT count(*) FROM t JOIN u USING (id) WHERE NOT t.a <=> u.a") == [(0,)]

    results = source(**database.place, query="SELECT a FROM t ORDER BY id").run()
    again = instants.between("2024-11-03 06:00", "2024-11-03 06:59")
    assert (
        results["db"]["a"].tolist() == instants.mask(again, instants - pd.Timedelta("1h")).tolist()
    )
    assert "6 times from an hour that the server's clock showed twice" in notes(results, "warning")
