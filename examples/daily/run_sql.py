"""Run a file of SQL on shop.db, which stands for the shop's own database."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

with closing(sqlite3.connect("shop.db")) as database:
    database.executescript(Path(sys.argv[1]).read_text("utf-8"))
