# The recipe's defaults, for twenty minutes on two CPU cores.
recipe: seq2seq
pipeline: ../../pipelines/cmudict.yaml
training:
  minutes: 20
