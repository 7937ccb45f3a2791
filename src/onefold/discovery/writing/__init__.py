"""Stage 6: a new manifest, or a patch to one."""
