"""BERT and its relatives, from words."""
