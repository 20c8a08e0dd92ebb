"""Nodes that bring data in."""

from ponkan.nodes.sources.database import Database
from ponkan.nodes.sources.frame import Frame
from ponkan.nodes.sources.sample_data import SampleData
from ponkan.nodes.sources.source import Source
from ponkan.nodes.sources.user_input import UserInput

NODES: list[type] = [Source, Database, SampleData, UserInput, Frame]
