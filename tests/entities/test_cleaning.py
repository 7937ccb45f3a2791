"""Cells are cleaned as followthemoney cleans them."""

import random
import sys
from unittest.mock import Mock

import pytest

from onefold.entities.mapping import countries
from onefold.entities.mapping.cleaning import Cleaner, sanitized
from onefold.entities.mapping.plan import PropertyPlan

util = pytest.importorskip("followthemoney.util")


def test_cells_that_skip_the_sanitizer_would_not_change_in_it():
    cells = [f"a{c}b" for c in map(chr, range(sys.maxunicode)) if c.isprintable()]
    cells += [text for c in map(chr, range(0x3100)) if c != " " for text in (c, f"{c}a{c}b")]
    assert sanitized(cells) == list(map(util.sanitize_text, cells))


def cleaned_both_ways(texts, type, format=None, fuzzy=False):
    from followthemoney import registry

    plan = PropertyPlan("p", type, format=format, fuzzy=fuzzy)
    theirs = [registry.get(type).clean_text(text, fuzzy, format) for text in texts]
    cleaner = Cleaner(plan)
    ours = [cleaner([text])[0] for text in texts]
    assert Cleaner(plan)(texts) == ours
    return ours, [() if value is None else (value,) for value in theirs]


@pytest.mark.parametrize(
    "type", ["name", "string", "text", "html", "number", "checksum", "json", "identifier"]
)
def test_texts_are_cleaned_as_the_package_does(type):
    chance = random.Random(1)
    texts = ["".join(chance.choices("ab'\"  \n\u00a0\u200b\u0a00", k=n % 6)) for n in range(3000)]
    ours, theirs = cleaned_both_ways(texts, type)
    assert ours == theirs


@pytest.mark.parametrize(
    ("type", "pieces"),
    [
        ("address", ["a", "b", " ", ",", ".", ";", "<BR>", "<BR/>", "ESQ", "\t", "\u00a0", "'"]),
        (
            "email",
            ["a", "a@b", ".org", ".org", "@", ".", "-", "_", "B", "1", "é", "xn--", "x" * 31],
        ),
    ],
)
def test_a_text_that_passes_for_clean_would_not_change(type, pieces):
    chance = random.Random(1)
    texts = ["".join(chance.choices(pieces, k=n % 6)) for n in range(10_000)]
    ours, theirs = cleaned_both_ways(texts, type)
    assert ours == theirs and sum(map(bool, ours)) > 100


@pytest.mark.parametrize("format", [None, "%d.%m.%Y", "%Y%m%d", "%Y-%m", "%Y-%m-%dT%H:%M:%S%z"])
def test_dates_are_cleaned_as_the_package_does(format):
    texts = [
        (format or "%Y-%m-%d")[:8].replace("%Y", y).replace("%m", m).replace("%d", d) + rest
        for y in ("0999", "1000", "1900", "2024", "2999", "3000", "99", "२०२०")
        for m in ("00", "1", "02", "11", "13")
        for d in ("00", "1", "09", "29", "31", "32")
        for rest in ("", "T23:00:00-05:00", "T23:59:59Z", " 01:02:03", "T24:00:00", "\n")
    ]
    ours, theirs = cleaned_both_ways(texts, "date", format)
    assert ours == theirs


def test_countries_are_cleaned_as_the_package_does():
    from rigour.territories import lookup

    known = [*lookup._get_identifier_map(), *lookup._get_territory_names()]
    typed = ["Côte d’Ivoire", "Россия", "U.S.A.", " GB_eng", "中国", "Atlantis", "N/A", "None", ""]
    known += [f"{text.title()}." for text in known[::20]]
    ours, theirs = cleaned_both_ways([*known, *typed], "country")
    assert ours == theirs
    ours, theirs = cleaned_both_ways(["Germany", "Germmany", "unknown"], "country", fuzzy=True)
    assert ours == theirs


def test_countries_are_indexed_once_for_each_version_and_after_damage(empty_cache, monkeypatch):
    monkeypatch.setattr(countries, "_built", built := Mock(wraps=countries._built))
    assert [countries.country_code("Suomi") for _ in "12"] == ["fi"] * 2 and built.call_count == 1
    (file,) = (empty_cache / "onefold").iterdir()
    whole = file.read_bytes()
    for damaged in (b"", whole[:999], b"[]", whole.replace(b"suomi", b"su\xffmi")):
        file.write_bytes(damaged)
        assert countries.country_code("Suomi") == "fi" and file.read_bytes() == whole
    monkeypatch.setattr("importlib.metadata.version", lambda name: "99")
    assert countries.country_code("Suomi") == "fi" and built.call_count == 6


def test_countries_are_found_where_no_cache_can_be_written(empty_cache):
    empty_cache.write_text("a file, where the folder would be")
    assert countries.country_code("Suomi") == "fi"
