"""Take vertices out of a store for good, and keep their records out."""

from onefold.erasure.forgetting import forgotten
from onefold.erasure.keeping_out import kept_out
from onefold.erasure.retired import without_removed_ids

__all__ = ["forgotten", "kept_out", "without_removed_ids"]
