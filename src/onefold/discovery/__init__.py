"""Find the columns that identify the same thing in several sources, and prove it."""

from onefold.discovery.findings import Alignment, Evidence, KeyEvidence
from onefold.discovery.proposal import Proposal
from onefold.discovery.reading.inputs import Sheet, Table, resources_making
from onefold.discovery.search import discover

__all__ = [
    "Alignment",
    "Evidence",
    "KeyEvidence",
    "Proposal",
    "Sheet",
    "Table",
    "discover",
    "resources_making",
]
