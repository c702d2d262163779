# Multi30k's lower-cased, tokenised captions, from English to German. It is for non-commercial use.
# The folder holds train, val and test_2016_flickr, and none of the later test sets.
dir: ../data/multi30k
source: en
target: de
