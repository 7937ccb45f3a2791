"""Which columns name a person, and how far each can be trusted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from onefold.discovery.profiling.names import KEY_WORDS, is_called_key, subject, words
from onefold.discovery.profiling.overlap import Overlaps
from onefold.discovery.profiling.views import ColumnView
from onefold.discovery.reading.extracts import Extract, ExtractColumn

_PERSONS = {"user", "userid", "username", "uid", "login", "member", "person", "subscriber"}
_PARTIES = {*_PERSONS, "account", "customer", "client", "contact", "patient", "profile", "lead"}
_PARTIES |= {"acct", "cust", "usr", "customerid", "accountid"}
_PHONES = {"phone", "telephone", "tel", "mobile", "cell", "msisdn"}
_DEVICES = {"cookie", "device", "anonymous", "anon", "visitor", "session", "pseudo", "fingerprint"}
_NO_PERSONS = {"ip", "isbn", "ean", "fax", "zip", "postcode", "postal"}
_EVENTS = {"event", "click", "hit", "pageview", "action"}
_LOGS = {*_EVENTS, "log", "visit", "clickstream", "activity", "message", "request", "session"}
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


def is_named_log(extract: Extract) -> bool:
    """Whether the name of a resource, or of a column such as `event_id`, says that it is a log."""
    return _speaks_of(_LOGS, words(extract.name)) or any(
        _speaks_of(_EVENTS, words(name)[:1]) for name in extract.columns
    )


def numbers_sightings(key: ExtractColumn) -> bool:
    """Whether a key's name, as `id` or `message_id`, speaks of nothing worth a vertex."""
    return not subject(key.name) or _speaks_of(_LOGS, words(key.name))


def _speaks_of(nouns: set[str], name: Sequence[str]) -> bool:
    return any(word.removesuffix("s") in nouns for word in name)


def personal_identifiers(overlaps: Overlaps, extract: Extract) -> list[RowIdentifier]:
    """The columns that name the one person whom a row is about, most trusted first."""
    views = overlaps.columns_in(extract)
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
    is_prose = shape.is_wordy and not is_called_key(view.column.name)
    if not shape.may_be_key or is_prose or shape.date_readings or _NO_PERSONS & set(name):
        return None
    if shape.is_email:
        return RowIdentifier(view, Trust.EMAIL)
    if _PHONES & set(name) and (shape.is_phone or shape.is_digits):
        return RowIdentifier(overlaps.view(view.column, "phone") or view, Trust.PHONE)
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
