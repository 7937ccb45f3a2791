"""Exports and database sync, one module for each."""
