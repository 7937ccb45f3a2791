"""Key text, digests, funnels, links and lookups."""
