recipe: tagger
pipeline: ../../pipelines/tagger-sample.yaml
model:
  units: 32
  embedding_size: 32
  character_filters: 16
training:
  epochs: 30
  learning_rate: 1e-2
  warmup_steps: 20
  patience: null
