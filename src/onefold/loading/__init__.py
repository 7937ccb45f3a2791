"""Decide which sources to read, and map them into the origins of the next commit."""

from onefold.loading.loaded import Loaded
from onefold.loading.reading import Reading
from onefold.loading.run import Progress, load

__all__ = ["Loaded", "Progress", "Reading", "load"]
