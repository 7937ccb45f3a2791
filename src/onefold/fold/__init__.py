"""Fragments and their resolution to vertices and edges; which value survives."""

from onefold.fold.edges import fold_edges, landings, survey_edges
from onefold.fold.keep import Folded, winning_records
from onefold.fold.traits import Traits, open_fields
from onefold.fold.types import Typing, typing_of
from onefold.fold.vertices import fold_vertices, survey_vertices

__all__ = [
    "Folded",
    "Traits",
    "Typing",
    "fold_edges",
    "fold_vertices",
    "landings",
    "open_fields",
    "survey_edges",
    "survey_vertices",
    "typing_of",
    "winning_records",
]
