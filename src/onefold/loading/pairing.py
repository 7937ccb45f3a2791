"""Tell which stored origin each source is: by its content first, and then by its name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product

from onefold.loading.sightings import Sighting
from onefold.sources import Source
from onefold.store import Origin

_MOST_TRIES = 100
"""Each try at a file that was both appended to and renamed reads the start of that file."""


@dataclass(frozen=True)
class Pairing:
    """A source, and the origin that it was."""

    sighting: Sighting
    old: Origin | None = None
    is_same: bool = False
    tail: Source | None = None
    """The rows that were appended to a file, if nothing else has changed."""


def pair(sightings: Sequence[Sighting], stored: Sequence[Origin]) -> list[Pairing]:
    """Pair one resource's sources with its origins, each at most once, surest evidence first."""
    pairings: dict[Sighting, Pairing] = {}
    free = {origin.source: origin for origin in stored}
    for rule in (_unchanged, _renamed, _appended, _appended_and_renamed, _rewritten):
        unpaired = [sighting for sighting in sightings if sighting not in pairings]
        for pairing in rule(unpaired, dict(free)) if unpaired else ():
            if pairing.sighting not in pairings and pairing.old and pairing.old.source in free:
                pairings[pairing.sighting] = pairing
                del free[pairing.old.source]
    return [pairings.get(sighting) or Pairing(sighting) for sighting in sightings]


def _unchanged(sightings: Sequence[Sighting], free: Mapping[str, Origin]) -> Iterator[Pairing]:
    for sighting, old in _namesakes(sightings, free):
        if sighting.holds(old):
            yield Pairing(sighting, old, is_same=True)


def _renamed(sightings: Sequence[Sighting], free: Mapping[str, Origin]) -> Iterator[Pairing]:
    """An origin that is still free has vanished or was overwritten, and may be here after all."""
    lost = [origin for origin in free.values() if origin.is_file and origin.digest]
    by_digest: dict[str | None, list[Origin]] = defaultdict(list)
    for origin in lost:
        by_digest[origin.digest].append(origin)
    sizes = {origin.size for origin in lost}
    for sighting in _files(sightings) if lost else ():
        could_match = sighting.size is None or sighting.size in sizes or None in sizes
        if could_match and (twins := by_digest[sighting.digest]):
            yield Pairing(sighting, twins.pop(), is_same=True)


def _appended(sightings: Sequence[Sighting], free: Mapping[str, Origin]) -> Iterator[Pairing]:
    return _with_tails(_namesakes(sightings, free))


def _appended_and_renamed(
    sightings: Sequence[Sighting], free: Mapping[str, Origin]
) -> Iterator[Pairing]:
    # An origin loses its stamp in the first run that misses it, so these were here last time.
    just_lost = [origin for origin in free.values() if origin.is_file and origin.stamp]
    # A file whose own origin is still free was most likely just edited, unless it was rotated.
    files = [s for s in _files(sightings) if s.source.options.rotated or s.source.name not in free]
    strangers = ((s, old) for s, old in product(files, just_lost) if s.source.name != old.source)
    return _with_tails(islice(strangers, _MOST_TRIES))


def _rewritten(sightings: Sequence[Sighting], free: Mapping[str, Origin]) -> Iterator[Pairing]:
    return (Pairing(sighting, old) for sighting, old in _namesakes(sightings, free))


def _namesakes(
    sightings: Sequence[Sighting], free: Mapping[str, Origin]
) -> list[tuple[Sighting, Origin]]:
    return [(each, free[each.source.name]) for each in sightings if each.source.name in free]


def _files(sightings: Sequence[Sighting]) -> list[Sighting]:
    return [sighting for sighting in sightings if sighting.stamp and not sighting.is_frame]


def _with_tails(candidates: Iterable[tuple[Sighting, Origin]]) -> Iterator[Pairing]:
    for sighting, old in candidates:
        if not (old.size and old.digest and old.content.rows):
            continue
        if tail := sighting.source.appended(old.size, old.digest):
            yield Pairing(sighting, old, tail=tail)
