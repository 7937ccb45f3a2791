"""Write the codes that the installed followthemoney package gives for well-known spellings."""

import json
import re
from collections import defaultdict

from followthemoney import registry
from rigour._core import territories_jsonl

from onefold.entities.mapping.cleaning import COUNTRIES

is_english = re.compile(r"(?i)\b(republic|states?|kingdom|islands?|saint|united|and)\b").search
spellings = ["-", "?", "--", "n/a", "null", "none", "unknown", "other", "uk", "uae", "england"]
for territory in map(json.loads, territories_jsonl().splitlines()):
    spellings += [territory.get(key) for key in ("code", "alpha3", "name", "full_name")]
    spellings += territory.get("names_strong", [])
    spellings += filter(is_english, territory.get("names_weak", []))

table = defaultdict(list)
for text in sorted({text.lower() for text in spellings if text and text.isascii()}):
    codes = {registry.country.clean_text(one) for one in (text, text.upper(), text.title())}
    if len(codes) == 1:
        table[codes.pop() or ""].append(text)

lines = [f"{json.dumps(code)}: {json.dumps(table[code])}" for code in sorted(table)]
COUNTRIES.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
