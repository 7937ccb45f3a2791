"""Two people's changes to one manifest, combined. It shares no pass with the union."""
