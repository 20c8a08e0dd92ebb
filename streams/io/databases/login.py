"""Getting into a server. Passwords live in memory alone."""

from __future__ import annotations

import os
import re
import ssl

import sqlalchemy as sa

from ponkan.streams.errors import StreamError
from ponkan.streams.io.databases.options import Place
from ponkan.streams.io.databases.systems import System
from ponkan.streams.language import N_, _

_TRIES = 3
# Drivers share no code for this, and PostgreSQL's gives none, so only the words tell.
_WANTS_PASSWORD = re.compile(r"(?i)\bpassword\b(?!\")|login failed|logon denied|密码|口令")
_UNVERIFIED = re.compile(r"(?<!client )certificate (verify|for|file)|SSL (is|was) required")

# By `Place.connects_to`, those that were typed and accepted.
remembered: dict[str, str] = {}


def log_in(system: System) -> sa.Connection:
    place, context = system.place, system.context
    server = place.connects_to()
    _check_ca_file(place)
    password, typed = remembered.get(server) or _from_environment(system), 0
    while True:
        try:
            connection = _engine(system, password).connect()
        except sa.exc.DBAPIError as error:
            if not place.server:
                raise
            reason = system.reason(error.orig)
        except RuntimeError as error:  # PyMySQL's way to ask for the cryptography package.
            reason = str(error)
        else:
            if typed:
                remembered[server] = password
            return connection
        if _UNVERIFIED.search(reason) or not _WANTS_PASSWORD.search(reason):
            raise _no_connection(place, reason.replace(password, "…") if password else reason)
        was_typed = bool(typed or remembered.pop(server, ""))
        answer = context.monitor.ask_password(server, was_typed) if typed < _TRIES else None
        context.check()
        if answer is None:
            raise _no_entry(system, bool(password) or "authentication failed" in reason)
        password, typed = answer, typed + 1


def _from_environment(system: System) -> str:
    """It goes only to the host that it was set for, whatever host a stream names."""
    host, (password, meant) = system.place.host, (os.environ.get(v, "") for v in system.variables)
    is_meant = host == meant if meant else system.place.is_local
    return password if is_meant and system.may_get_stored_password else ""


def _check_ca_file(place: Place) -> None:
    if place.is_verified and place.ca_file:
        try:
            ssl.create_default_context(cafile=place.ca_file)
        except OSError:
            text = _("“{path}” is missing, or is no certificate in PEM format.", path=place.ca_file)
            raise StreamError(text) from None


def _engine(system: System, password: str) -> sa.Engine:
    try:
        return system.engine(password)
    except ImportError as error:
        package = system.package or (error.name or system.place.dialect).partition(".")[0]
        text = _(
            'This database needs a driver. Install it with: pip install "{name}"', name=package
        )
    except sa.exc.NoSuchModuleError:
        text = _(
            "SQLAlchemy has no dialect “{name}”. Check the spelling, or install the package that "
            "brings it.",
            name=system.place.dialect,
        )
    raise StreamError(text)


def _no_connection(place: Place, reason: str) -> StreamError:
    if _UNVERIFIED.search(reason):
        text = N_(
            "{server} could not be verified ({reason}), so it was sent no password. Among the "
            "expert settings, give its “CA certificate” (ca_file), and set “Verify the server” "
            "(verify) to ca if only the name differs. Or, if you trust the network, set it to none."
        )
    else:
        text = N_(
            "There is no connection to {server} ({reason}). Check that the server is "
            "running, and the host, port, database and user."
        )
    reason = reason.partition("\n")[0].rpartition("failed: ")[2].strip()
    reason = re.sub(r"\.? \(_ssl\.c:\d+\)\)$", "", reason)
    return StreamError(_(text, server=place.server, reason=reason))


def _no_entry(system: System, was_wrong: bool) -> StreamError:
    server = system.place.server
    if was_wrong:
        return StreamError(
            _("{server} refused the password. Check it and the user.", server=server)
        )
    if not system.may_get_stored_password:
        return StreamError(
            _(
                "{server} needs a password, and gets no stored one, since the stream changes how "
                "it is verified. Run again and type it when asked. Or, if you chose that change, "
                "set PONKAN_DB_VERIFY to “{checks}”.",
                server=server,
                checks=system.place.changed_checks,
            )
        )
    return StreamError(
        _(
            "{server} needs a password. Run again and type it when asked, or set {password} to "
            "it and {variable} to {host}.",
            server=server,
            password=system.variables[0],
            variable=system.variables[1],
            host=system.place.host,
        )
    )
