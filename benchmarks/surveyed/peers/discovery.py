"""Clusters, components, rules and field tests, by scikit-learn, MiniSom, mlxtend and scipy."""

import numpy as np
import pandas as pd

from surveyed.peers.job import NUMBERS, SETS
from surveyed.peers.models import coding


def _coded(job):
    """The training rows, and all rows."""
    rows = coding(job, "amount").fit_transform(job.table)
    return rows[job.table["Partition"] == "1_Training"], rows


def do_kmeans(job):
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    training, rows = _coded(job)
    sample = training[:2000]

    def quality(k):
        return silhouette_score(sample, KMeans(k, random_state=0).fit_predict(sample))

    return KMeans(max(range(2, 11), key=quality), random_state=0).fit(training).predict(rows)


def do_kohonen(job):
    from minisom import MiniSom
    from sklearn.metrics import pairwise_distances_argmin

    training, rows = _coded(job)
    grid = MiniSom(10, 7, rows.shape[1], sigma=2, learning_rate=0.3, random_seed=0)
    grid.train(training, 500 * 70, random_order=True)  # Kohonen's rule of 500 steps a unit
    return pairwise_distances_argmin(rows, grid.get_weights().reshape(70, -1))


def do_pca(job):
    from sklearn.decomposition import PCA

    training, rows = _coded(job)
    return PCA(0.9).fit(training).transform(rows)


def do_association(job):
    from mlxtend.frequent_patterns import apriori, association_rules

    items = pd.get_dummies(job.training[job.named(*SETS, "outcome")])
    found = apriori(items, 0.05, max_len=4, low_memory=True)
    return association_rules(found, min_threshold=0.5)


def do_feature_selection(job):
    from scipy.stats import chi2_contingency
    from sklearn.feature_selection import f_classif

    rows = job.training
    answers = (rows["outcome"] == "yes").to_numpy()
    numbers = rows[job.named(*NUMBERS, "amount")]
    found = [f_classif(numbers.fillna(numbers.mean()), answers)]
    for name in job.named(*SETS):
        codes, values = pd.factorize(rows[name])
        counts = np.bincount(codes * 2 + answers, minlength=len(values) * 2)
        found.append(chi2_contingency(counts.reshape(-1, 2)))
    return found
