"""Take vertices out of a store for good, and keep their records out."""

from onefold.erasure.admission import admitted
from onefold.erasure.forgetting import forgotten
from onefold.erasure.requests import requested
from onefold.erasure.traces import without_traces

__all__ = ["admitted", "forgotten", "requested", "without_traces"]
