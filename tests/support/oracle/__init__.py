"""The rules read plainly, one record at a time, for the engine's results to be held against.

It takes a manifest as data, in its main spellings, and the records of each resource's files. It
shares no code with the product.
"""

from tests.support.oracle.fold import survivor
from tests.support.oracle.graph import Oracle
from tests.support.oracle.identity import digest

__all__ = ["Oracle", "digest", "survivor"]
