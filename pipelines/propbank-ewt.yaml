# PropBank's annotation of the English Web Treebank, as built by build_propbank_ewt.py.
dir: ../data/propbank-ewt
