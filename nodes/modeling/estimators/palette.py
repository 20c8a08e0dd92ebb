"""These nodes, in the palette's order."""

from ponkan.nodes.modeling.estimators.boosting import Boosting
from ponkan.nodes.modeling.estimators.decision_tree import DecisionTree
from ponkan.nodes.modeling.estimators.knn import NearestNeighbours
from ponkan.nodes.modeling.estimators.logistic import LogisticRegression
from ponkan.nodes.modeling.estimators.naive_bayes import NaiveBayes
from ponkan.nodes.modeling.estimators.random_forest import RandomForest
from ponkan.nodes.modeling.estimators.regression import LinearRegression
from ponkan.nodes.modeling.estimators.svm import SupportVectorMachine

ESTIMATORS: list[type] = [
    DecisionTree,
    RandomForest,
    Boosting,
    LogisticRegression,
    LinearRegression,
    NaiveBayes,
    NearestNeighbours,
    SupportVectorMachine,
]
