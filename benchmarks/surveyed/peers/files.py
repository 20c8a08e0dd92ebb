"""Reading and writing with pandas's quickest call. Readers read the file that Ponkan wrote."""

import sqlite3
from contextlib import closing

import pandas as pd


def _with_dates(rows):
    dates = [name for name in rows if name.startswith("date")]
    typed = {name: pd.to_datetime(rows[name], format="ISO8601") for name in dates}
    return pd.concat([rows.drop(columns=dates), pd.DataFrame(typed)], axis=1)


def do_source_csv(job):
    return _with_dates(pd.read_csv(job.folder / "rows.csv"))


def do_source_xlsx(job):
    return pd.read_excel(job.folder / "rows.xlsx", engine="calamine")


def do_source_sav(job):
    return pd.read_spss(job.folder / "rows.sav")


def do_source_json(job):
    return _with_dates(pd.read_json(job.folder / "rows.json", dtype=False))


def do_source_parquet(job):
    return pd.read_parquet(job.folder / "rows.parquet")


def do_database(job):
    with closing(sqlite3.connect(job.folder / "rows.db")) as connection:
        return _with_dates(pd.read_sql("select * from rows", connection))


def do_export_csv(job):
    job.table.to_csv(job.folder / "peer.csv", index=False)


def do_export_xlsx(job):
    job.table.to_excel(job.folder / "peer.xlsx", index=False, engine="xlsxwriter")


def do_export_sav(job):
    import pyreadstat

    pyreadstat.write_sav(job.table, job.folder / "peer.sav")


def do_export_json(job):
    job.table.to_json(
        job.folder / "peer.json", orient="records", date_format="iso", double_precision=15
    )


def do_export_parquet(job):
    job.table.to_parquet(job.folder / "peer.parquet")


def do_database_export(job):
    with closing(sqlite3.connect(job.folder / "peer.db")) as connection:
        job.table.to_sql("rows", connection, if_exists="replace", index=False)
