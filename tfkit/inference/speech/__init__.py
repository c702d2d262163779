"""Recordings to timed words, around a back end that scores the labels of each step."""
