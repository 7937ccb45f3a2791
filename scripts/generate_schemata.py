"""Write the table of FollowTheMoney's schemata from the installed followthemoney package."""

import json

from onefold.entities.lattice import TABLE, describe_model

# One schema a line, so that a diff names what a new release changed.
lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in describe_model().items()]
TABLE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
