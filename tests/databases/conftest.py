import pytest
from database_servers import Mysql, Postgresql, Sqlite

from ponkan.streams.io.databases.login import remembered


@pytest.fixture(autouse=True)
def no_known_passwords(monkeypatch):
    for name in ("PGPASSWORD", "PGHOST", "PGHOSTADDR", "PGSERVICE", "MYSQL_PWD", "MYSQL_HOST"):
        monkeypatch.delenv(name, raising=False)
    for name in ("PGSSLMODE", "PGSSLROOTCERT", "PONKAN_DB_VERIFY"):
        monkeypatch.delenv(name, raising=False)
    remembered.clear()


@pytest.fixture
def sqlite(tmp_path):
    return Sqlite(tmp_path / "数据 #1 50%.db")


@pytest.fixture
def postgresql():
    return Postgresql.fresh()


@pytest.fixture
def mysql():
    return Mysql.fresh()


@pytest.fixture(params=["postgresql", "mysql"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["sqlite", "postgresql", "mysql"])
def database(request):
    return request.getfixturevalue(request.param)
