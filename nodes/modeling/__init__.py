"""Nodes that train models and score rows."""

from ponkan.nodes.modeling.estimators.palette import ESTIMATORS
from ponkan.nodes.modeling.kohonen import Kohonen
from ponkan.nodes.modeling.neural_net import NeuralNet
from ponkan.nodes.modeling.nugget import Nugget

NODES: list[type] = [NeuralNet, *ESTIMATORS, Kohonen, Nugget]
