recipe: srl
pipeline: ../../pipelines/srl-sample.yaml
model:
  layers: 2
  units: 48
  embedding_size: 32
training:
  epochs: 30
  learning_rate: 5e-3
  patience: null
