"""Raw text to spans, around a back end that tags rows of words."""
