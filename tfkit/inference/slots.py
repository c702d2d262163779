"""A subword's slot marks it as padding, as context only, or as part of word `slot - FIRST_WORD`."""

PADDING, CONTEXT, FIRST_WORD = 0, 1, 2
