# LibriSpeech (openslr.org/12). Every train-* folder in it is trained on.
dir: ../data/LibriSpeech
dev: ../data/LibriSpeech/dev-clean
test: ../data/LibriSpeech/test-clean
max_tokens: 64000
