"""Work out the next commit. `ingest` and `drop` then make it; `plan` and `inspect` only look."""

from onefold.revision import checks
from onefold.revision.proposal import CommitProposal, stored_manifest
from onefold.revision.revising import Revision, revise

__all__ = ["CommitProposal", "Revision", "checks", "revise", "stored_manifest"]
