"""What lasts from commit to commit: heirs, stable ids and retired ids."""

from onefold.history.heirs import FATES, heirs, moves
from onefold.history.retired import id_map, last_heirs, retired_rows, retiring
from onefold.history.stable import stable_ids
from onefold.history.touched import touched_keys
from onefold.store.seals import seal

__all__ = [
    "FATES",
    "heirs",
    "id_map",
    "last_heirs",
    "moves",
    "retired_rows",
    "retiring",
    "seal",
    "stable_ids",
    "touched_keys",
]
