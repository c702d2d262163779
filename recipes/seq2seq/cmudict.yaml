# The recipe's defaults, for twenty minutes on two CPU cores. NOT YET SCORED.
recipe: seq2seq
pipeline: ../../pipelines/cmudict.yaml
training:
  minutes: 20
