"""Where a database is. No setting holds a password, or names a place to get one from."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

import pydantic

from ponkan.streams.consent import Destination
from ponkan.streams.errors import StreamError
from ponkan.streams.io.options import ChosenStorage
from ponkan.streams.language import N_, _
from ponkan.streams.schema import STORAGE_NAMES
from ponkan.streams.settings import SettingError, Settings, setting

_FILE_TYPES = ((N_("SQLite databases"), "*.db *.sqlite *.sqlite3 *.db3"),)
_ON_FILE = {"system": ("sqlite",)}
_ON_SERVER = {"system": ("postgresql", "mysql", "other")}
_WITH_SCHEMAS = {"system": ("postgresql", "other")}
_THIS_COMPUTER = ("localhost", "127.0.0.1", "::1")
_USUAL_PORTS = {"postgresql": 5432, "mysql": 3306}

# A URL with a password. A path has had its slashes tidied by the time that it arrives.
_URL = r"\w\w:[/\\]+[^\s:/\\]*:\S*@"
_KEYWORD = r"\b(password|pwd)\s*="
_CREDENTIALS = {
    "host": r"@|=|\w\w:/",
    "path": rf"{_URL}|postgres\S*:[/\\]|{_KEYWORD}",
    "user": r"[:=]",
    "database": rf"\w\w:/|:.*@|{_KEYWORD}",
    # A column may well be called password, so only a connection string counts.
    "query": rf"{_URL}|'[^']*\b(host|dbname|user)=[^']*{_KEYWORD}",
}


class Place(Settings):
    """These affect no key, because a source's key is what it reads."""

    system: Literal["sqlite", "mysql", "postgresql", "other"] = setting(
        "sqlite",
        N_("Database system"),
        N_("SQLite is a file on this computer. The others are servers."),
        labels={
            "sqlite": "SQLite",
            "mysql": "MySQL / MariaDB",
            "postgresql": "PostgreSQL",
            "other": N_("Another server"),
        },
        affects="nothing",
    )
    dialect: str = setting(
        "",
        N_("Dialect"),
        N_("SQLAlchemy's name for the system and its driver, such as mssql+pymssql."),
        when={"system": ("other",)},
        affects="nothing",
    )
    path: str = setting(
        "",
        N_("File"),
        N_("The database file. Reading never changes it."),
        editor="open_file",
        file_types=_FILE_TYPES,
        when=_ON_FILE,
        affects="nothing",
    )
    host: str = setting(
        "localhost",
        N_("Host"),
        N_("The server's name or address, or the path to its socket."),
        when=_ON_SERVER,
        affects="nothing",
    )
    port: int | None = setting(
        None,
        N_("Port"),
        N_("The port that the server listens on. Leave it empty for the usual one."),
        ge=1,
        le=65535,
        when=_ON_SERVER,
        affects="nothing",
    )
    database: str = setting(
        "",
        N_("Database"),
        N_("The database's name on the server."),
        when=_ON_SERVER,
        affects="nothing",
    )
    user: str = setting(
        "",
        N_("User"),
        N_("The password is asked for when it is needed, and is never saved."),
        when=_ON_SERVER,
        affects="nothing",
    )
    table_schema: str = setting(
        "",
        N_("Schema"),
        N_("The schema that holds the table. Leave it empty for the usual one."),
        editor="database_name",
        when=_WITH_SCHEMAS,
        affects="nothing",
    )
    verify: Literal["full", "ca", "none"] = setting(
        "full",
        N_("Verify the server"),
        N_("What a server on another computer must prove before it gets the password or any data."),
        labels={
            "full": N_("Its certificate and its name"),
            "ca": N_("Its certificate alone"),
            "none": N_("Nothing: I trust the network"),
        },
        when=_ON_SERVER,
        affects="nothing",
        expert=True,
    )
    ca_file: str = setting(
        "",
        N_("CA certificate"),
        N_("The authority that signed the server's certificate. Leave it empty for a public one."),
        editor="open_file",
        file_types=((N_("Certificates"), "*.pem *.crt *.cer"),),
        when={"system": ("postgresql", "mysql"), "verify": ("full", "ca")},
        affects="nothing",
        expert=True,
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _holds_no_password(cls, values: Any) -> Any:
        """Raises a SettingError of its own, since the usual one would quote the value."""
        for name, value in values.items() if isinstance(values, dict) else ():
            pattern = _CREDENTIALS.get(name, f"{_URL}|{_KEYWORD}")
            is_secret = name not in cls.model_fields and re.search("(?i)pass|pwd|url|dsn", name)
            if is_secret or re.search(pattern, str(value), re.IGNORECASE):
                problem = _(
                    "A password or a connection URL cannot go in a setting, which would save it. "
                    "Give the host, database and user apart; the password is asked for."
                )
                raise SettingError(problem, name)
        return values

    @property
    def server(self) -> str:
        """Who connects to what; empty for a file."""
        if self.system == "sqlite":
            return ""
        address = ":".join(str(part) for part in (self.host, self.port_number) if part is not None)
        server = f"{self.user}{'@' if self.user else ''}{address}/{self.database}"
        return f"{server} ({self.dialect})" if self.system == "other" else server

    @property
    def is_local(self) -> bool:
        host = self.host.strip().lower()
        # PostgreSQL takes a list of hosts.
        return not self.server or host in _THIS_COMPUTER or (host[:1] == "/" and "," not in host)

    @property
    def is_verified(self) -> bool:
        """Whether the server must prove who it is."""
        return self.verify != "none" and not self.is_local

    @property
    def changed_checks(self) -> str:
        """How the stream departs from verifying a server in full by the public authorities."""
        if self.is_local or (self.verify == "full" and not self.ca_file):
            return ""
        return f"{self.verify} {self.ca_file}" if self.is_verified else self.verify

    @property
    def port_number(self) -> int | None:
        return self.port or _USUAL_PORTS.get(self.system)

    @property
    def has_schemas(self) -> bool:
        return self.system in _WITH_SCHEMAS["system"]

    @property
    def schema_name(self) -> str:
        return self.table_schema if self.has_schemas else ""

    @property
    def label(self) -> str:
        return self.server or Path(self.path).name

    def paths(self, editor: str | None = None) -> dict[str, str]:
        # A file that was chosen before a switch of the system or the host is not read.
        is_used = {"path": not self.server, "ca_file": self.is_verified}
        return {
            name: path
            for name, path in super().paths(editor).items()
            if is_used[name] or not editor
        }

    def connects_to(self) -> str:
        """With any change to the usual checks, lest a stream weaken them for a known server."""
        checks = self.changed_checks
        return f"{self.server} [verify={checks}]" if checks else self.server

    def check_place(self) -> None:
        if self.system == "sqlite" and not self.path:
            raise StreamError(_("Choose a database file."))
        if self.server and not (self.host.strip() and self.database.strip()):
            raise StreamError(_("Give the host and the database's name."))
        # Some drivers paste these into a string of options, where a ; or a bracket starts another.
        names = (self.host, self.database, self.user)
        is_plain = all(re.fullmatch(r"[\w .@$#\\-]+", name) for name in names)
        if self.system == "other" and not (is_plain and re.fullmatch(r"\w+(\+\w+)?", self.dialect)):
            raise StreamError(_("Give the dialect, host, database and user, each as a plain name."))
        if self.is_verified and self.system == "other":
            raise StreamError(
                _(
                    "Ponkan cannot make this system's driver verify the server. If you trust the "
                    "network, set “Verify the server” (verify) to none, among the expert settings."
                )
            )
        if self.is_verified and self.verify == "ca" and not self.ca_file:
            # A public authority signs for anybody, so only the name would tell.
            raise StreamError(_("To verify the certificate alone, choose the CA certificate."))


class DatabaseSettings(Place):
    read: Literal["table", "query"] = setting(
        "table",
        N_("Rows from"),
        N_("A whole table or view, or the answer to a query."),
        labels={"table": N_("A table"), "query": N_("A query")},
        affects="nothing",
    )
    table: str = setting(
        "",
        N_("Table"),
        N_("The name of a table or view, without quotes."),
        editor="database_name",
        when={"read": ("table",)},
        affects="nothing",
    )
    query: str = setting(
        "",
        N_("Query"),
        N_("One SELECT statement. With ORDER BY, its rows come in the same order every time."),
        editor="multiline",
        when={"read": ("query",)},
        affects="nothing",
    )
    storage: dict[str, ChosenStorage] = setting(
        {},
        N_("Storage"),
        N_("By column name, what a column holds. The others keep the database's own types."),
        labels={"auto": N_("Automatic")} | STORAGE_NAMES,
        editor="hidden",
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _query_alone_is_read(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("query") and not values.get("table"):
            return {"read": "query"} | values
        return values

    def check_place(self) -> None:
        super().check_place()
        if self.system == "other" and self.read == "query":
            raise StreamError(
                _("On this system a query cannot be held to reading. Choose a table or a view.")
            )

    @property
    def is_chosen(self) -> bool:
        return bool(self.table if self.read == "table" else self.query.strip())


class DatabaseExportSettings(Place):
    path: str = setting(
        "",
        N_("File"),
        N_("The database file. It is made if there is none, and its other tables are kept."),
        editor="update_file",
        file_types=_FILE_TYPES,
        when=_ON_FILE,
        affects="nothing",
    )
    table: str = setting(
        "",
        N_("Table"),
        N_("The name of the table to write, without quotes."),
        editor="database_name",
        affects="output",
    )
    if_exists: Literal["fail", "append", "replace"] = setting(
        "fail",
        N_("If the table exists"),
        N_("Whichever you choose, a run that fails leaves the table as it was."),
        labels={
            "fail": N_("Stop and leave it alone"),
            "append": N_("Add the rows to it"),
            "replace": N_("Replace it"),
        },
        affects="output",
    )
    time_zone: str = setting(
        "",
        N_("Time zone"),
        N_(
            "The zone that times are in, such as Asia/Shanghai, for a column that has one. "
            "Empty means the zone that they were read in, or else UTC."
        ),
        when=_ON_SERVER | {"if_exists": ("append",)},
        affects="output",
        expert=True,
    )

    @pydantic.field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, zone: str) -> str:
        try:
            return zone and ZoneInfo(zone).key
        except (KeyError, ValueError, OSError):
            raise ValueError(_("It must be a zone's name, such as Asia/Shanghai or UTC.")) from None

    @property
    def destination(self) -> Destination:
        if self.server:
            return Destination(self.server, ".".join(filter(None, (self.schema_name, self.table))))
        return Destination.of_file(self.path, self.table)

    def destinations(self) -> list[Destination]:
        return [self.destination]
