# AISHELL-1 (openslr.org/33), with the archives under wav/ unpacked.
dir: ../data/data_aishell
max_seconds: 20
max_tokens: 32000
