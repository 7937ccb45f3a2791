"""Two manifests to one; three-way merge.

To read the union, start with `draft`, then follow `merge.PASSES`:

- `names`, `clusters`, `vocabulary`: what everything is called in the result
- `reading`: what each resource did before; `allowances`: what the user must allow of that
- `identity`, `derivation`, `demotion`, `labels`: the new keys, and what becomes of the old
- `schema`: the result's types
- `pipelines`, `vertex_steps`, `edge_steps`: the steps written again, and checked by `effects`
- `assembly`: the result as one manifest

`three_way`, `text_merge` and `comments` are the three-way merge, and use none of those.
"""

from onefold.union.merge import merge_manifests, preview_merge, save_manifest
from onefold.union.outcome import Conflict, Destination, MergeError, Note, Preview
from onefold.union.plot import plot_merge
from onefold.union.suggest import suggest_merge_file
from onefold.union.three_way import MergedText, merge3, merge3_text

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
