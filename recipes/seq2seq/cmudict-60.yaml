# A wider model, for an hour on two CPU cores.
recipe: seq2seq
pipeline: ../../pipelines/cmudict.yaml
model:
  units: 256
  encoder_units: 192
  dropout: 0.15
training:
  minutes: 60
  learning_rate: 0.003
  evaluation_steps: 2500
  dev_examples: null
