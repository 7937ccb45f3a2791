"""Tell which stored origin each source is: by its content first, and then by its name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from onefold.loading.sightings import Sighting
from onefold.sources import Source
from onefold.store import Origin


class Pairing(msgspec.Struct, frozen=True):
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
    for rule in (_unchanged, _renamed, _appended, _continued, _rewritten):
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
    for sighting, old in _namesakes(sightings, free):
        if tail := _tail(sighting, old):
            yield Pairing(sighting, old, tail=tail)


def _continued(sightings: Sequence[Sighting], free: Mapping[str, Origin]) -> Iterator[Pairing]:
    """A file that begins with all of an origin has grown, whatever its name and its packing."""
    lost: dict[tuple[int, str | None], list[Origin]] = defaultdict(list)
    for origin in free.values():
        if origin.size and origin.content.rows:
            lost[origin.size, origin.digest].append(origin)
    sizes = {size for size, _ in lost}
    for sighting in _files(sightings) if lost else ():
        namesake = free.get(sighting.source.name)
        if namesake and not namesake.is_rotated:  # it was most likely just edited
            continue
        shorter = [size for size in sizes if sighting.size is None or size < sighting.size]
        for start in sorted(sighting.source.digests_at(shorter).items(), reverse=True):
            for old in lost.get(start, ()):
                yield Pairing(sighting, old, tail=_tail(sighting, old))


def _rewritten(sightings: Sequence[Sighting], free: Mapping[str, Origin]) -> Iterator[Pairing]:
    """The name of a rotated file may be used again; only the rows tell that from an edit."""
    for sighting, old in _namesakes(sightings, free):
        if not (old.is_rotated and old.content.rows):
            yield Pairing(sighting, old)


def _namesakes(
    sightings: Sequence[Sighting], free: Mapping[str, Origin]
) -> list[tuple[Sighting, Origin]]:
    return [(each, free[each.source.name]) for each in sightings if each.source.name in free]


def _files(sightings: Sequence[Sighting]) -> list[Sighting]:
    return [sighting for sighting in sightings if sighting.stamp and not sighting.is_frame]


def _tail(sighting: Sighting, old: Origin) -> Source | None:
    if not (old.size and old.digest and old.content.rows):
        return None
    return sighting.source.appended(old.size, old.digest)
