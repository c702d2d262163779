# The Free Spoken Digit Dataset: a clone of Jakobovski/free-spoken-digit-dataset.
dir: ../data/free-spoken-digit-dataset
max_tokens: 1600
