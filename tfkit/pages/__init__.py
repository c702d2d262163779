"""HTML pages that need no other file, run no script, and show users' text as text."""
