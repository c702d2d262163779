# The recipe's defaults are the settings for this corpus on two CPU cores.
recipe: asr
pipeline: ../../pipelines/an4.yaml
training:
  minutes: 15
