# The recipe's defaults are the settings for this corpus on two CPU cores.
recipe: srl
pipeline: ../../pipelines/propbank-ewt.yaml
training:
  minutes: 20
