# A small Transformer for an hour on two CPU cores. NOT YET SCORED: it is a starting point.
recipe: seq2seq
pipeline: ../../pipelines/multi30k.yaml
data:
  batch_size: 128
model:
  architecture: transformer
  subwords: 6000
  embedding_size: 128
  units: 256
  layers: 3
  encoder_layers: 3
  dropout: 0.15
  embedding_dropout: 0.15
training:
  minutes: 60
  label_smoothing: 0.1
  average: 0.1
decoding:
  length_reward: 0.6
