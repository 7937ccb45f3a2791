"""Take a graph elsewhere: into files, tables and databases.

Whatever makes a graph gives a `GraphView` of it, and gains the methods of `Deliverable`.
"""

from onefold.targets.databases.address import TargetError
from onefold.targets.delivery import Deliverable
from onefold.targets.store_delivery import StoreDelivery
from onefold.targets.text import json_of
from onefold.targets.view import Elements, GraphView

__all__ = ["Deliverable", "Elements", "GraphView", "StoreDelivery", "TargetError", "json_of"]
