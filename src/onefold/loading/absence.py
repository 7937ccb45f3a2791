"""What becomes of the origins whose source a run does not read."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

import msgspec

from onefold.errors import counted, listing
from onefold.loading.reading import Reading
from onefold.loading.sightings import Sighting
from onefold.manifest import Manifest
from onefold.sources import is_remote, would_find
from onefold.store import Origin


class Absences(msgspec.Struct):
    kept: list[Origin] = msgspec.field(default_factory=list)
    removed: list[Origin] = msgspec.field(default_factory=list)
    gone: list[Origin] = msgspec.field(default_factory=list)
    """Those of the `kept` that nobody said would go away."""

    def without(self, numbers: Collection[int]) -> Absences:
        groups = (self.kept, self.removed, self.gone)
        return Absences(*([o for o in group if o.id not in numbers] for group in groups))

    def notices(self) -> list[str]:
        if not self.gone:
            return []
        names = listing((origin.name for origin in self.gone), 5)
        return [
            f"kept {counted(len(self.gone), 'origin')} whose source or resource is gone: {names}; "
            "--prune removes such origins"
        ]


def is_left_alone(origin: Origin, manifest: Manifest, reading: Reading) -> bool:
    """Whether its source is still there, and this run was only not told to read it."""
    if origin.is_frame or origin.resource not in manifest.resources:
        return False
    if not origin.is_input and reading.inputs.get(origin.resource) is None:
        return False
    if not origin.is_file:
        return any(c.table_name for c in manifest.bindings.connectors_of(origin.resource))
    return is_remote(origin.source) or (manifest.folder / origin.source).is_file()


def settle(
    missed: Iterable[Origin], present: Collection[Sighting], manifest: Manifest, reading: Reading
) -> Absences:
    """Keep or remove the `missed` origins. `present` are all the sources at hand."""
    absences = Absences()
    taken = {f"{each.resource}:{each.source.name}" for each in present}
    reading_files = {each.resource for each in present if not each.is_frame}
    for old in missed:
        origin = replace(old, stamp=None)
        is_declared = origin.resource in manifest.resources
        if reading.fresh:
            absences.removed.append(origin)
        elif origin.name in taken and origin.is_rotated:  # as when log.1 becomes log.2
            absences.kept.append(replace(origin, source=f"{origin.source}~{origin.id}"))
        elif origin.name in taken:  # another loaded file was moved over it
            absences.removed.append(origin)
        elif is_left_alone(old, manifest, reading):
            absences.kept.append(old)
        elif origin.is_rotated and is_declared:
            absences.kept.append(origin)
        elif reading.prune:
            absences.removed.append(origin)
        else:
            absences.kept.append(origin)
            # A frame is seldom passed twice. It is only in doubt once files have taken over.
            if not origin.is_frame or not is_declared or origin.resource in reading_files:
                absences.gone.append(origin)
    return absences


def as_declared(origin: Origin, manifest: Manifest) -> Origin:
    """Rotated if its connector says so today or, if it has none any more, last said so."""
    for connector in manifest.bindings.connectors_of(origin.resource) if origin.is_file else ():
        differs = connector.regex is not None and connector.rotated != origin.is_rotated
        if differs and would_find(connector, origin.source, manifest.folder):
            return replace(origin, is_rotated=connector.rotated)
    return origin
