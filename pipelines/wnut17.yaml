# The WNUT 2017 shared task on emerging entities, as cloned. Its folder holds other files too.
train: ../data/emerging_entities_17/wnut17train.conll
dev: ../data/emerging_entities_17/emerging.dev.conll
test: ../data/emerging_entities_17/emerging.test.annotated
