"""Decide which sources to read, and map them into the origins of the next commit."""

from onefold.loading.load import Loaded, Progress, load
from onefold.loading.reading import Reading

__all__ = ["Loaded", "Progress", "Reading", "load"]
