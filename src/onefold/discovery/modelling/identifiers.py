"""What a resource's rows are about, where several rows may be about one thing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from onefold.discovery.profiling.names import KEY_WORDS, is_called_key, words
from onefold.discovery.profiling.overlap import Overlaps
from onefold.discovery.profiling.views import ColumnView
from onefold.discovery.proving.keys import WHOLE
from onefold.discovery.reading.extracts import Extract

_PERSONS = {"user", "userid", "username", "uid", "login", "member", "person", "subscriber"}
_PARTIES = {*_PERSONS, "account", "customer", "client", "contact", "patient", "profile", "lead"}
_PHONES = {"phone", "telephone", "tel", "mobile", "cell", "msisdn"}
_DEVICES = {"cookie", "device", "anonymous", "anon", "visitor", "session", "pseudo", "fingerprint"}
_NO_PERSONS = {"ip", "isbn", "ean", "fax", "zip", "postcode", "postal"}
_EVENTS = {"event", "events", "log", "logs", "click", "clicks", "hit", "hits", "visit", "visits"}
_EVENTS |= {"pageview", "pageviews", "clickstream", "activity", "action"}
_DECIDES = 1.5
"""Below this fanout, a value goes with one value of another column, as a rule."""


class Trust(IntEnum):
    """The kinds of identifier, most trusted first."""

    RECORD = 0
    """The number of an order, in a file with a row for each of its items."""
    ACCOUNT = 1
    EMAIL = 2
    PHONE = 3
    DEVICE = 4


@dataclass(frozen=True)
class RowIdentifier:
    view: ColumnView
    trust: Trust
    is_guessed: bool = False
    """Whether only its values can say that it is one."""


def is_event_log(extract: Extract) -> bool:
    names = [extract.name, *extract.columns]
    return any(not _EVENTS.isdisjoint(words(name)) for name in names)


def share_filled(overlaps: Overlaps, view: ColumnView) -> float:
    cells = overlaps.samples[overlaps.extracts[view.column.resource]].cells[view]
    return float((cells != 0).mean())


def varying(overlaps: Overlaps, extract: Extract, key: ColumnView) -> list[ColumnView]:
    """The columns that differ between the rows with one value of a key."""
    fanout = overlaps.samples[extract].fanout
    return [view for view in overlaps.columns_in(extract) if (fanout(key, view) or 1) > 1.2]


def described(overlaps: Overlaps, extract: Extract, key: ColumnView) -> list[ColumnView]:
    """The other columns that a key decides, and that are no constants."""
    others = {key, *varying(overlaps, extract, key)}
    views = overlaps.columns_in(extract)
    return [view for view in views if view not in others and overlaps.spreads[view].distinct > 1]


def personal_identifiers(
    overlaps: Overlaps, extract: Extract, views: Sequence[ColumnView]
) -> list[RowIdentifier]:
    """Those of some columns that name the one person whom a row is about, most trusted first."""
    found = [each for view in views if (each := _identifier(overlaps, view))]
    named = [each for each in found if not each.is_guessed]
    if not named:
        return []

    def fanout(one: RowIdentifier, other: RowIdentifier) -> float | None:
        return overlaps.samples[extract].fanout(one.view, other.view)

    def size(each: RowIdentifier) -> float:
        return overlaps.spreads[each.view].distinct

    strangers = [
        (one, other)
        for one in named
        for other in named
        if max(one.trust, other.trust) < Trust.DEVICE
        and size(one) <= size(other)
        and min(fanout(one, other) or 1, fanout(other, one) or 1) >= 2
    ]
    if any(one.trust == other.trust for one, other in strangers):
        return []  # a sender and a recipient
    found = [each for each in found if each not in dict(strangers)]  # a customer's agent
    anchor = min(found, key=lambda e: (e.is_guessed, e.trust != Trust.EMAIL, e.trust, -size(e)))
    kept = [anchor]
    for each in found:
        spread = fanout(each, anchor)
        # A person may have a second address, and a family one phone; a firm's account has many.
        is_person = each.trust == Trust.PHONE or _PERSONS & set(words(each.view.column.name))
        if spread is None:
            fits = not each.is_guessed and each.trust != anchor.trust
        else:
            fits = spread < (2.5 if is_person else 1.1 if each.is_guessed else _DECIDES)
        if fits and each is not anchor:
            is_one_of_many = (fanout(anchor, each) or 1) >= _DECIDES and size(each) > size(anchor)
            is_device = is_one_of_many and each.trust == Trust.ACCOUNT
            kept.append(replace(each, trust=Trust.DEVICE) if is_device else each)
    return sorted(kept, key=lambda each: (each.trust, size(each)))


def _identifier(overlaps: Overlaps, view: ColumnView) -> RowIdentifier | None:
    shape, name = view.shape, words(view.column.name)
    noun = [word for word in name if word not in KEY_WORDS and not word.isdigit()][-1:]
    if not shape.may_be_key or shape.is_wordy or shape.date_readings or _NO_PERSONS & set(name):
        return None
    if shape.is_email:
        return RowIdentifier(view, Trust.EMAIL)
    if _PHONES & set(name) and (shape.is_phone or shape.is_digits):
        return RowIdentifier(view, Trust.PHONE)
    if overlaps.spreads[view].distinct < 3:
        return None
    if _DEVICES.intersection(noun) and not shape.is_language:
        return RowIdentifier(view, Trust.DEVICE)
    if _PARTIES.intersection(noun):
        return RowIdentifier(view, Trust.ACCOUNT)
    if shape.is_dialled and not is_called_key(view.column.name):
        return RowIdentifier(view, Trust.PHONE, is_guessed=True)
    if shape.is_coded and (is_called_key(view.column.name) or not shape.is_number):
        return RowIdentifier(view, Trust.DEVICE, is_guessed=True)
    return None


def record_number(
    overlaps: Overlaps, extract: Extract, pointing: Sequence[ColumnView]
) -> RowIdentifier | None:
    """A column whose rows repeat what they say of it, as the items of an order do.

    `pointing` are the columns that hold another resource's key.
    """
    columns = overlaps.columns_in(extract)
    choices = {}
    for view in columns:
        spread = overlaps.spreads[view]
        is_key_like = view in pointing or is_called_key(view.column.name) or view.shape.is_coded
        is_sound = view.shape.may_be_key and not view.shape.is_date and spread.distinct >= 3
        if not (is_key_like and is_sound and share_filled(overlaps, view) >= 0.9):
            continue
        decided = described(overlaps, extract, view)
        says_much = any(2 * overlaps.spreads[each].distinct >= spread.distinct for each in decided)
        if says_much or spread.uniqueness >= WHOLE:
            choices[view] = (len(decided), is_called_key(view.column.name), spread.distinct)
    best = max(choices, key=choices.__getitem__, default=None)
    return RowIdentifier(best, Trust.RECORD) if best else None
