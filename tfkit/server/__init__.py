"""A run or an export over HTTP, with a page on which to try it."""
