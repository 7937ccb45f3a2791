"""Find the vertices that are probably one thing, with no labels and no configuration.

`stored` reads a type's records, and `proposing` takes them through these steps:

 1. `fields`: values as plain words
 2. `profiles`: each vertex with all its values
 3. `candidates`: the pairs worth comparing
 4. `levels`: how alike a pair is, field by field
 5. `conflicts`: where it says different things (`evidence` holds both)
 6. `weights`, or for few fields `text`: is it alike beyond chance?
 7. `relatives`: or is it two things that have much in common?
 8. `resources`: rivals for one partner share a chance
 9. `lessons`: what people's decisions correct (`model` learns 6 to 9)
10. `clusters`: average linkage
11. `rounds`: clusters are compared again, with all their values
"""

from onefold.match.arrays import Pairs
from onefold.match.proposing import Knowledge, RecordTable, propose
from onefold.match.stored import read
from onefold.match.table import write_proposals

__all__ = ["Knowledge", "Pairs", "RecordTable", "propose", "read", "write_proposals"]
