"""Two manifests to one; three-way merge.

To read the union, start with `draft`, then follow `merge.PASSES` through the folders `naming`,
`before`, `keys` and `writing`. Other packages use only the names below.
"""

from onefold.union.merge import merge_manifests, preview_merge, save_manifest
from onefold.union.outcome import Conflict, Destination, MergeError, Note, Preview
from onefold.union.plot import plot_merge
from onefold.union.suggest import suggest_merge_file
from onefold.union.three_way.manifests import MergedText, merge3, merge3_text

__all__ = [
    "Conflict",
    "Destination",
    "MergeError",
    "MergedText",
    "Note",
    "Preview",
    "merge3",
    "merge3_text",
    "merge_manifests",
    "plot_merge",
    "preview_merge",
    "save_manifest",
    "suggest_merge_file",
]
