"""Nodes that bring data in."""

from ponkan.nodes.sources.frame import Frame
from ponkan.nodes.sources.sample_data import SampleData
from ponkan.nodes.sources.source import Source

NODES: list[type] = [Source, SampleData, Frame]
