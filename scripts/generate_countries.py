"""Write the installed rigour package's index of territories (MIT licence) as a table."""

import json
from collections import defaultdict
from importlib.metadata import version

from rigour.territories import lookup

from onefold.entities.mapping.cleaning import COUNTRIES


def by_country(territories):
    """A JSON object with a line for each country."""
    texts = defaultdict(list)
    for text, territory in sorted(territories.items()):
        texts[territory.ftm_country or ""].append(text)
    lines = (f'"{code}": {json.dumps(texts[code], ensure_ascii=False)}' for code in sorted(texts))
    return "{\n" + ",\n".join(lines) + "\n}"


codes, names = by_country(lookup._get_identifier_map()), by_country(lookup._get_territory_names())
table = f'{{"rigour": "{version("rigour")}",\n"codes": {codes},\n"names": {names}}}\n'
COUNTRIES.write_text(table, encoding="utf-8")
