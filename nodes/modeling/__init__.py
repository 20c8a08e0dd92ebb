"""Nodes that train models and score rows."""

from ponkan.nodes.modeling.compare import Compare
from ponkan.nodes.modeling.discovery.association import Association
from ponkan.nodes.modeling.discovery.feature_selection import FeatureSelection
from ponkan.nodes.modeling.discovery.kmeans import KMeans
from ponkan.nodes.modeling.discovery.kohonen import Kohonen
from ponkan.nodes.modeling.discovery.pca import Pca
from ponkan.nodes.modeling.estimators.palette import ESTIMATORS
from ponkan.nodes.modeling.net.node import NeuralNet
from ponkan.nodes.modeling.nugget import Nugget

NODES: list[type] = [
    NeuralNet,
    Compare,
    *ESTIMATORS,
    KMeans,
    Kohonen,
    Pca,
    Association,
    FeatureSelection,
    Nugget,
]
