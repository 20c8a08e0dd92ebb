"""Record and field nodes in plain pandas."""

import numpy as np
import pandas as pd

from surveyed.peers.job import NUMBERS, SETS


def do_select(job):
    rows = job.table
    return rows[
        (rows.real0 > rows.real0[rows.Partition == "1_Training"].mean()) | (rows.set2 == "kind 1")
    ]


def do_sample(job):
    return job.table[np.random.default_rng(0).random(len(job.table)) < 0.5]


def do_balance(job):
    rows = job.table
    trains, said_yes = (rows.Partition == "1_Training"), (rows.outcome == "yes")
    rare, common = sorted(
        (np.flatnonzero(trains & is_it) for is_it in (said_yes, ~said_yes)), key=len
    )
    extra = np.random.default_rng(0).choice(rare, len(common) - len(rare))
    return rows.take(np.sort(np.concatenate([np.arange(len(rows)), extra])))


def do_sort(job):
    return job.table.sort_values(["set2", "name"], ascending=[True, False])


def do_distinct(job):
    return job.table.drop_duplicates()


def do_aggregate(job):
    groups = job.table.groupby(["set2", "whole1"])
    numbers = groups[job.named("real")]
    return pd.concat([numbers.mean(), numbers.median(), groups.size()], axis=1)


def do_merge(job):
    return job.table.merge(job.table.drop(columns="Partition"), on="name")


def do_append(job):
    return pd.concat([job.table, job.table.drop(columns="Partition")], ignore_index=True)


def do_type(job):
    numbers = job.table[job.named(*NUMBERS, "date", "amount")]
    values = [job.table[name].unique() for name in job.named(*SETS, "outcome")]
    return numbers.min(), numbers.max(), values


def do_filter(job):
    return job.table.drop(columns="set2").rename(columns={"real0": "first"})


def do_derive(job):
    return job.table.assign(rate=job.table.real0 / (job.table.whole1 + 1))


def do_filler(job):
    trains = job.table.Partition == "1_Training"
    return job.table.fillna(job.table.loc[trains, job.named("gappy")].mean())


def do_reclassify(job):
    return job.table.assign(set2=job.table.set2.mask(job.table.set2 == "kind 1", "other"))


def do_binning(job):
    labels = pd.array([f"tile {at}" for at in range(5)], "str")
    tiles = {
        f"{name}_tile": labels.take(pd.qcut(job.table[name], 5, labels=False).to_numpy())
        for name in job.named("real")
    }
    return pd.concat([job.table, pd.DataFrame(tiles)], axis=1)


def do_set_to_flag(job):
    flags = pd.get_dummies(job.table[job.named("set")], dtype="int64")
    return pd.concat([job.table, flags], axis=1)


def do_partition(job):
    is_test = np.random.default_rng(0).random(len(job.table)) < 0.3
    return job.table.assign(Second=pd.array(["train", "test"], "str").take(is_test.astype(int)))
