"""What one row of a resource stands for: a thing of its own, or one more word on a thing."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from onefold.discovery.modelling.identifiers import (
    RowIdentifier,
    Trust,
    is_named_log,
    numbers_sightings,
    personal_identifiers,
)
from onefold.discovery.modelling.own_keys import is_incidental, own_key
from onefold.discovery.profiling.names import is_called_key, subject, words
from onefold.discovery.profiling.overlap import Overlaps
from onefold.discovery.profiling.views import ColumnView
from onefold.discovery.proving.keys import WHOLE, ProvenKey
from onefold.discovery.reading.extracts import Extract, ExtractColumn

_BIRTH = {"born", "birth", "birthday", "birthdate", "dob"}
_LONGEST_NAME = 25
_VARIES = 1.2
"""From this fanout on, the rows of one thing differ in a column."""


class Grain:
    def __init__(self, overlaps: Overlaps, extract: Extract) -> None:
        self.overlaps = overlaps
        self.extract = extract
        self.views = overlaps.columns_in(extract)

    @cached_property
    def _unique(self) -> list[ExtractColumn]:
        return own_key(self.overlaps, self.extract)

    @cached_property
    def own_key(self) -> list[ExtractColumn]:
        """Phones that differ only in their spelling are none."""
        own = list(filter(self._is_own_key, self.personal))
        return [] if self._repeats(own) and not self.extract.declared.primary else self._unique

    @cached_property
    def row_key(self) -> list[ExtractColumn]:
        """Its own key, unless that may be unique by luck."""
        view = self.overlaps.view(self.own_key[0]) if len(self.own_key) == 1 else None
        is_lucky = view and is_incidental(self.overlaps, view) and not self.extract.declared.primary
        return [] if is_lucky else self.own_key

    @cached_property
    def personal(self) -> list[RowIdentifier]:
        """What names the person whom a row is about. Foreign keys leave nothing to guess."""
        if self.extract.declared.foreign:
            return []
        found = personal_identifiers(self.overlaps, self.extract)
        return [each for each in found if each.trust < Trust.DEVICE or not self._is_own_key(each)]

    @cached_property
    def is_log(self) -> bool:
        """Whether its rows are sightings of people, and of no interest as vertices."""
        has_devices = any(e.trust == Trust.DEVICE and not e.is_guessed for e in self.personal)
        if is_named_log(self.extract):
            # Concerts are events too, but they have titles, and one organiser.
            has_titles = any(v.shape.is_wordy and self._uniqueness(v) > 0.9 for v in self.views)
            return len(self.personal) > 1 or not has_titles
        return has_devices and all(map(numbers_sightings, self.row_key))

    @cached_property
    def may_link(self) -> bool:
        """Whether people recur in its rows, so that a linked funnel could key them."""
        if not self._repeats(self.personal):
            return False
        is_list = all(map(numbers_sightings, self.row_key))
        has_contact = any(each.trust in (Trust.EMAIL, Trust.PHONE) for each in self.personal)
        is_telling = len(self.personal) > 1 or self.is_log or (is_list and has_contact)
        is_keyed = any([each.view.column] == self.own_key for each in self.personal)
        return is_telling and not is_keyed

    def repeating(
        self, shared: Sequence[ProvenKey], ends: Sequence[Sequence[ExtractColumn]]
    ) -> list[RowIdentifier]:
        """What keys it, if several rows may be about one thing. Its `ends` point elsewhere."""
        extract, found = self.extract, self.personal
        is_keyed = any(key.blanks_in(extract) <= (1 - WHOLE) * extract.rows for key in shared)
        if is_keyed or extract.declared.foreign:
            return []
        if found and not self.is_log and self._is_a_households(found[0]):
            found = []
        is_link = len(found) < 2 and self.is_link_table(ends)
        if self.row_key:
            # With gaps in the best identifier, a bare `id` numbers entries rather than people.
            has_gaps = len(found) > 1 and self._share_filled(found[0].view) < 0.9
            is_list = has_gaps and all(map(numbers_sightings, self.row_key))
            return found if (self.is_log or is_list) and self.may_link and not is_link else []
        pointing = [column for end in ends for column in end]
        number = self._record_number(pointing)
        if number and not self._is_about_people(number):
            found = [RowIdentifier(number, Trust.RECORD)]
            is_link = is_link and number.column in pointing
        if is_link or self._only_mentions(found):
            return []
        if shared and not any(self._share_filled(each.view) >= WHOLE for each in found):
            return []
        return found if self._repeats(found) or not (shared or self.own_key) else []

    def is_link_table(self, ends: Sequence[Sequence[ExtractColumn]]) -> bool:
        """Whether its rows say no more than how the things at two `ends` are related."""
        if len(ends) != 2 or any(len(view.column.path) > 1 for view in self.views):
            return False
        pointing = {column for end in ends for column in end}
        if pointing.issuperset(self.row_key):
            return True
        # Some programs give each table a serial number, and the times of its changes.
        others = (view for view in self.views if view.column not in pointing)
        return all(view.shape.is_date or not subject(view.column.name) for view in others)

    def varying(self, key: ColumnView) -> list[ColumnView]:
        """The columns that differ between the rows with one value of a key."""
        fanout = self.overlaps.samples[self.extract].fanout
        return [view for view in self.views if (fanout(key, view) or 1) > _VARIES]

    def _described(self, key: ColumnView) -> list[ColumnView]:
        """The other columns that a key decides, and that are no constants."""
        others, spreads = {key, *self.varying(key)}, self.overlaps.spreads
        return [view for view in self.views if view not in others and spreads[view].distinct > 1]

    def _record_number(self, pointing: Sequence[ExtractColumn]) -> ColumnView | None:
        """A column whose rows repeat what they say of it, as the items of an order do."""
        spreads, choices = self.overlaps.spreads, {}
        for view in self.views:
            spread, is_named = spreads[view], is_called_key(view.column.name)
            is_code = view.shape.is_coded or bool(spread.tag and spread.density)
            is_sound = view.shape.may_be_key and not view.shape.is_date and spread.distinct >= 3
            is_key_like = is_sound and (is_named or is_code or view.column in pointing)
            if is_key_like and self._share_filled(view) >= 0.9:
                described = self._described(view)
                says_much = any(2 * spreads[each].distinct >= spread.distinct for each in described)
                if says_much or spread.uniqueness >= WHOLE:
                    choices[view] = (len(described), is_named, spread.distinct)
        return max(choices, key=choices.__getitem__, default=None)

    def _is_about_people(self, number: ColumnView) -> bool:
        """Whether the people in its rows account for as much as a record's number does."""
        named = [each.view for each in self.personal if not each.is_guessed]
        said = len(self._described(number))
        return any(self.is_log or len(self._described(view)) >= said for view in named)

    def _only_mentions(self, found: Sequence[RowIdentifier]) -> bool:
        """Whether rows name an account and say nothing of it, as payments and ratings do."""
        if self.is_log or [each.trust for each in found] != [Trust.ACCOUNT]:
            return False
        return self._uniqueness(found[0].view) < 0.7 and not self._described(found[0].view)

    def _is_a_households(self, each: RowIdentifier) -> bool:
        """Whether the rows with one address or phone have different names or birthdays."""
        if each.trust not in (Trust.EMAIL, Trust.PHONE):
            return False
        spreads = self.overlaps.spreads
        for view in self.varying(each.view):
            is_varied = 4 * spreads[view].distinct >= min(spreads[each.view].distinct, 200)
            is_name = view.shape.is_language and is_varied and spreads[view].length < _LONGEST_NAME
            if is_name or not _BIRTH.isdisjoint(words(view.column.name)):
                return True
        return False

    def _is_own_key(self, each: RowIdentifier) -> bool:
        return [each.view.column] == self._unique

    def _repeats(self, found: Sequence[RowIdentifier]) -> bool:
        return any(self._uniqueness(each.view) < WHOLE for each in found)

    def _uniqueness(self, view: ColumnView) -> float:
        return self.overlaps.spreads[view].uniqueness

    def _share_filled(self, view: ColumnView) -> float:
        return float((self.overlaps.samples[self.extract].cells[view] != 0).mean())
