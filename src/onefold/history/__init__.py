"""What lasts from commit to commit: heirs, stable ids, retired ids and the feed of changes."""

from onefold.history.feed import CHANGES, changes_since, difference, feed_rows, tier_rows
from onefold.history.heirs import FATES, heirs, moves
from onefold.history.retired import id_map, retired_rows, retiring, seal, todays_heirs
from onefold.history.stable import stable_ids

__all__ = [
    "CHANGES",
    "FATES",
    "changes_since",
    "difference",
    "feed_rows",
    "heirs",
    "id_map",
    "moves",
    "retired_rows",
    "retiring",
    "seal",
    "stable_ids",
    "tier_rows",
    "todays_heirs",
]
