# CMU's AN4: a clone of cmusphinx/an4.
dir: ../data/an4
