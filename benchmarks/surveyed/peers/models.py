"""Supervised models at scikit-learn's defaults, with no search: code, train, score every row.

Each returns its pipeline, which the survey then scores with, saves and opens.
"""

from surveyed.peers.job import NUMBERS, SETS


def coding(job, *more_numbers):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    sets = OneHotEncoder(drop="if_binary", sparse_output=False)
    return make_column_transformer(
        (numbers, job.named(*NUMBERS, *more_numbers)), (sets, job.named(*SETS))
    )


def _trained(job, estimator, target="outcome"):
    from sklearn.pipeline import make_pipeline

    training = job.training
    others = ["amount"] if target == "outcome" else []
    answers = training[target] == "yes" if target == "outcome" else training[target]
    model = make_pipeline(coding(job, *others), estimator).fit(training, answers)
    model.predict(job.table)
    return model


def do_neural_net(job):
    from sklearn.neural_network import MLPClassifier

    return _trained(job, MLPClassifier(random_state=0))


def do_decision_tree(job):
    from sklearn.tree import DecisionTreeClassifier

    return _trained(job, DecisionTreeClassifier(random_state=0))


def do_random_forest(job):
    from sklearn.ensemble import RandomForestClassifier

    return _trained(job, RandomForestClassifier(n_jobs=-1, random_state=0))


def do_boosting(job):
    from sklearn.ensemble import HistGradientBoostingClassifier

    return _trained(job, HistGradientBoostingClassifier(random_state=0))


def do_logistic(job):
    from sklearn.linear_model import LogisticRegression

    return _trained(job, LogisticRegression(max_iter=1000))


def do_regression(job):
    from sklearn.linear_model import Ridge

    return _trained(job, Ridge(), "amount")


def do_naive_bayes(job):
    from sklearn.naive_bayes import GaussianNB

    return _trained(job, GaussianNB())


def do_knn(job):
    from sklearn.neighbors import KNeighborsClassifier

    return _trained(job, KNeighborsClassifier(n_jobs=-1))


def do_svm(job):
    from sklearn.svm import SVC

    return _trained(job, SVC())


def do_compare(job):
    """Five folds of five kinds of model on at most 20,000 rows; the best then learns from all."""
    from sklearn import ensemble, linear_model, naive_bayes, neural_network, tree
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline

    sample = job.training[:20_000]

    def accuracy(estimator):
        model = make_pipeline(coding(job, "amount"), estimator)
        return cross_val_score(model, sample, sample["outcome"] == "yes").mean()

    rivals = [
        linear_model.LogisticRegression(max_iter=1000),
        naive_bayes.GaussianNB(),
        tree.DecisionTreeClassifier(random_state=0),
        ensemble.HistGradientBoostingClassifier(random_state=0),
        neural_network.MLPClassifier(random_state=0),
    ]
    return _trained(job, max(rivals, key=accuracy))
