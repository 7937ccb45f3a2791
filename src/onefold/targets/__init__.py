"""Take a graph elsewhere: into files, tables and databases.

Whatever makes a graph gives a `GraphView` of it, and gains the methods of `Deliverable`.
Every command imports this package, so the formats and the databases load only when they are used.
"""

from onefold.targets.delivery import Deliverable
from onefold.targets.store_delivery import StoreDelivery
from onefold.targets.stored import view_of
from onefold.targets.text import FORMULA, guarded, write_csv_rows
from onefold.targets.view import Elements, GraphView

__all__ = [
    "FORMULA",
    "Deliverable",
    "Elements",
    "GraphView",
    "StoreDelivery",
    "guarded",
    "view_of",
    "write_csv_rows",
]
