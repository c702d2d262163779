# The recipe's defaults are the settings for this corpus on two CPU cores.
recipe: seq2seq
pipeline: ../../pipelines/cmudict.yaml
training:
  minutes: 20
