# Twenty minutes on two CPU cores, with no pretrained weights.
recipe: srl
pipeline: ../../pipelines/propbank-ewt.yaml
data:
  max_tokens: 1600
model:
  units: 192
  embedding_size: 96
  dropout: 0.2
training:
  minutes: 20
  optimizer: soap
  decay_fraction: 0.9
  weight_decay: 0.1
  evaluation_steps: 2000
