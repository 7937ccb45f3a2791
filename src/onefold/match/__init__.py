"""Find the vertices that are probably one thing, with no labels and no configuration.

One file for each step: fields, profiles, candidates, levels, conflicts, weights, relatives,
resources, lessons, clusters, rounds. `proposing` runs them.
"""

from onefold.match.arrays import Pairs
from onefold.match.proposing import Knowledge, Records, propose

__all__ = ["Knowledge", "Pairs", "Records", "propose"]
