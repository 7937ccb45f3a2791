"""Why a vertex is what it is, why two are or are not one, and where each record went."""
