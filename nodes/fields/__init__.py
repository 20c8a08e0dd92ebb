"""Nodes that describe, add and change fields."""

from ponkan.nodes.fields.binning import Binning
from ponkan.nodes.fields.derive import Derive
from ponkan.nodes.fields.filler import Filler
from ponkan.nodes.fields.filter import Filter
from ponkan.nodes.fields.partition import Partition
from ponkan.nodes.fields.reclassify import Reclassify
from ponkan.nodes.fields.set_to_flag import SetToFlag
from ponkan.nodes.fields.type import Type

NODES: list[type] = [
    Type,
    Filter,
    Derive,
    Filler,
    Reclassify,
    Binning,
    SetToFlag,
    Partition,
]
