"""Which vertex each record, and each identifier, belongs to.

`resolve` takes fragments and rules, and gives a `Resolution`. It runs as well on a closed subset of
the fragments as on all.
"""

from onefold.resolve import decided, keys, ordering, suspects
from onefold.resolve.components import components
from onefold.resolve.fragments import Fragments
from onefold.resolve.records import PLACE, Records
from onefold.resolve.resolution import Resolution
from onefold.resolve.resolving import Rules, resolve, rules_of, stored_resolution
from onefold.resolve.stored import crosswalk, resolutions_of
from onefold.resolve.suspect_message import suspect_message

__all__ = [
    "PLACE",
    "Fragments",
    "Records",
    "Resolution",
    "Rules",
    "components",
    "crosswalk",
    "decided",
    "keys",
    "ordering",
    "resolutions_of",
    "resolve",
    "rules_of",
    "stored_resolution",
    "suspect_message",
    "suspects",
]
