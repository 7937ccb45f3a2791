"""Take vertices out of a store for good, and keep their records out."""

from onefold.erasure.anchors import woken
from onefold.erasure.forgetting import forgotten
from onefold.erasure.keeping_out import kept_out
from onefold.erasure.relearning import relearnt
from onefold.erasure.requests import requested
from onefold.erasure.traces import without_traces

__all__ = ["forgotten", "kept_out", "relearnt", "requested", "without_traces", "woken"]
