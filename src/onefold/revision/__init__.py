"""Work out the next commit. `ingest` and `drop` then make it; `plan` and `inspect` only look."""

from onefold.revision import checks
from onefold.revision.proposal import CommitProposal, stored_manifest, transition
from onefold.revision.refolding import identified
from onefold.revision.revising import Revision, revise

__all__ = [
    "CommitProposal",
    "Revision",
    "checks",
    "identified",
    "revise",
    "stored_manifest",
    "transition",
]
