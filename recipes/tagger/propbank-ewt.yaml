# Parts of speech. The recipe's defaults are the settings for this corpus on two CPU cores.
recipe: tagger
pipeline: ../../pipelines/propbank-ewt.yaml
training:
  minutes: 5
