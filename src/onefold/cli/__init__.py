"""Options in, text out. Commands import the library only when they run."""
