"""Nodes that draw data."""

from ponkan.nodes.graphs.box_plot import BoxPlot
from ponkan.nodes.graphs.distribution import Distribution
from ponkan.nodes.graphs.evaluation import Evaluation
from ponkan.nodes.graphs.histogram import Histogram
from ponkan.nodes.graphs.multiplot import Multiplot
from ponkan.nodes.graphs.plot import Plot
from ponkan.nodes.graphs.web import Web

NODES: list[type] = [
    Distribution,
    Histogram,
    Plot,
    BoxPlot,
    Multiplot,
    Web,
    Evaluation,
]
