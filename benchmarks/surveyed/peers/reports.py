"""Figures by pandas, scipy and scikit-learn, and graphs drawn to PNG by matplotlib."""

import io
from contextlib import contextmanager
from itertools import combinations

import numpy as np

from surveyed.peers.job import NUMBERS, SETS


def do_data_audit(job):
    rows = job.table
    numbers = rows[job.named(*NUMBERS, "amount")]
    far = (numbers - numbers.mean()).abs() / numbers.std()
    found = [rows.isna().sum(), numbers.min(), numbers.max(), numbers.skew()]
    found += [(far > 3).sum(), (far > 5).sum()]
    found += [np.histogram(numbers[name].dropna(), 20) for name in numbers]
    return found + [rows[name].value_counts() for name in job.named(*SETS, "outcome", "date")]


def do_statistics(job):
    numbers = job.table[job.named(*NUMBERS, "amount")]
    found = [getattr(numbers, name)() for name in ("count", "sum", "median", "min", "max", "var")]
    return found, [numbers[name].mode()[0] for name in numbers], numbers.corr()


def do_matrix(job):
    from scipy.stats import chi2_contingency

    return chi2_contingency(job.table.groupby(["set2", "outcome"]).size().unstack())


def do_means(job):
    from scipy.stats import f

    groups = job.table.groupby("outcome")[job.named(*NUMBERS, "amount")]
    count, mean, variance = groups.count(), groups.mean(), groups.var()
    between = (count * (mean - (count * mean).sum() / count.sum()) ** 2).sum()
    within = (variance * (count - 1)).sum() / (count.sum() - 2)
    return f.sf(between / within, 1, count.sum() - 2)


def _judged(job):
    """For each partition: the truth, the prediction and the chance of a yes."""
    scored = job.table[["outcome", "$N-outcome", "$NC-outcome"]]
    for _name, rows in scored.groupby(job.table["Partition"]):
        said_yes, confidence = (rows["$N-outcome"] == "yes").to_numpy(), rows["$NC-outcome"]
        truth = (rows["outcome"] == "yes").to_numpy()
        yield truth, said_yes, np.where(said_yes, confidence, 1 - confidence)


def do_analysis(job):
    from sklearn import metrics

    for actual, predicted, score in _judged(job):
        metrics.confusion_matrix(actual, predicted)
        metrics.precision_recall_fscore_support(actual, predicted)
        metrics.roc_auc_score(actual, score)


def do_evaluation(job):
    from sklearn import calibration, metrics

    for actual, _predicted, score in _judged(job):
        metrics.auc(*metrics.roc_curve(actual, score)[:2])
        metrics.precision_recall_curve(actual, score)
        calibration.calibration_curve(actual, score, n_bins=10)


@contextmanager
def _drawn():
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.8, 4.4), layout="constrained")
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="png")


def do_distribution(job):
    with _drawn() as axes:
        job.table.groupby(["set2", "outcome"]).size().unstack().plot.barh(stacked=True, ax=axes)


def do_histogram(job):
    with _drawn() as axes:
        axes.hist([part for _name, part in job.table.groupby("outcome").real0], 50, stacked=True)


def do_plot(job):
    with _drawn() as axes:
        for _name, part in job.table[["real0", "amount"]].groupby(job.table.outcome):
            axes.plot(part.real0, part.amount, ".", ms=2)


def do_box_plot(job):
    with _drawn() as axes:
        axes.boxplot([part for _name, part in job.table.groupby("set2").amount])


def do_multiplot(job):
    with _drawn() as axes:
        for name in ("real0", "amount"):
            axes.plot(job.table[name], lw=0.7)


def do_web(job):
    pairs = combinations(["set2", "flag3", "outcome"], 2)
    links = [job.table.groupby(list(pair)).size() for pair in pairs]
    values = sorted({value for counts in links for pair in counts.index for value in pair})
    turns = np.exp(2j * np.pi * np.arange(len(values)) / len(values))
    with _drawn() as axes:
        for counts in links:
            for pair, count in counts.items():
                ends = turns[[values.index(value) for value in pair]]
                axes.plot(ends.real, ends.imag, "grey", lw=50 * count / len(job.table))
