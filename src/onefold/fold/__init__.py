"""Fragments to vertices and edges; which value survives."""
