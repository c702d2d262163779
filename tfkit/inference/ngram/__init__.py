"""CTC beam search with what is known of the text: an n-gram model, phrases or a word list."""
