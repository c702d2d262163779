# A Transformer of the size of Wu et al.'s (2021), for an hour on two CPU cores.
recipe: seq2seq
pipeline: ../../pipelines/multi30k.yaml
data:
  batch_size: 128
  bucket_by: both
model:
  architecture: transformer
  subwords: 6000
  embedding_size: 128
  units: 256
  layers: 4
  encoder_layers: 4
  dropout: 0.22
  embedding_dropout: 0.22
training:
  minutes: 60
  label_smoothing: 0.1
  average: 0.1
  evaluation_steps: 900
decoding:
  length_reward: 0.6
