"""Seeing how a net learns. `walkthrough` is the way in; this module loads nothing heavy."""

from ponkan.nodes.teaching.descent import Descent

NODES: list[type] = [Descent]
