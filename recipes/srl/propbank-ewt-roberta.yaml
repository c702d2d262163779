# An hour on two CPU cores, on a frozen RoBERTa. It needs the encoders extra.
recipe: srl
pipeline: ../../pipelines/propbank-ewt.yaml
data:
  max_tokens: 1600
model:
  encoder: FacebookAI/roberta-base
  encoder_layers: [4, 6, 8, 10]
  encoder_size: 256
  encoder_dropout: 0.3
  units: 256
  dropout: 0.2
  embedding_dropout: 0.3
training:
  minutes: 60
  optimizer: soap
  learning_rate: 0.002
  decay_fraction: 0.9
  weight_decay: 0.1
  evaluation_steps: 2000
