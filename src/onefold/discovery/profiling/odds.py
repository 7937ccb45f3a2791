"""Tell a real agreement from a coincidence."""

from __future__ import annotations

import math

SURPRISE = 10
"""In nats. Chance alone reaches it less than once in 20,000 tries."""


def is_beyond_chance(hits: float, tries: float, chance: float) -> bool:
    """Whether so many hits are too unlikely, by the Chernoff bound on the binomial's tail."""
    if not tries or hits / tries <= chance:
        return False
    rate, chance = min(hits / tries, 1.0), max(chance, 1e-12)
    divergence = rate * math.log(rate / chance)
    if rate < 1:
        divergence += (1 - rate) * math.log((1 - rate) / (1 - chance))
    return tries * divergence >= SURPRISE


def lift(rate: float, chance: float) -> float:
    """How far a rate has come from chance towards certainty, from 0 to 1."""
    return max(0.0, (rate - chance) / (1 - chance)) if chance < 1 else 0.0


def genuine_share(rate: float, chance: float) -> float:
    """The share of the hits that chance does not account for."""
    return min(1.0, lift(rate, chance) / rate) if rate else 0.0


def tolerated(filled: float) -> float:
    """How many duplicates are "a few": 2% of a small table, and towards 0.5% of a large one."""
    return min(filled / 50, 10 + filled / 200)
