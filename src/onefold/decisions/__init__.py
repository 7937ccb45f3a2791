"""People's word on which records are one: how it is kept, listed, and checked.

What decisions do to the graph is part of `resolve`.
"""

from onefold.decisions.anchors import decided_vertices, side_of, vertex_sides
from onefold.decisions.listing import listed, loadable, write_list
from onefold.decisions.recording import numbered, recorded, refuse_contradictions, unopposed

__all__ = [
    "decided_vertices",
    "listed",
    "loadable",
    "numbered",
    "recorded",
    "refuse_contradictions",
    "side_of",
    "unopposed",
    "vertex_sides",
    "write_list",
]
