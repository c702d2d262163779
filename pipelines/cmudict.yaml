# CMUdict without stress, in Phonetisaurus' split: train.tsv, dev.tsv and test.tsv of WORD<tab>PHONES.
dir: ../data/cmudict
