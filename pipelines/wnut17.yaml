# The WNUT 2017 shared task on emerging entities, as cloned. Only the annotated files are read.
dir: ../data/emerging_entities_17
train: ../data/emerging_entities_17/wnut17train.conll
dev: ../data/emerging_entities_17/emerging.dev.conll
test: ../data/emerging_entities_17/emerging.test.annotated
