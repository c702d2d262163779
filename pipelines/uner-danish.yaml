# Universal NER's Danish treebank, as cloned. Its last two columns are not the tags.
dir: ../data/UNER_Danish-DDT
column: 3
