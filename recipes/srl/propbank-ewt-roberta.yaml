# An hour on two CPU cores, on a frozen RoBERTa. It needs the encoders extra.
recipe: srl
pipeline: ../../pipelines/propbank-ewt.yaml
data:
  max_tokens: 2400
model:
  encoder: FacebookAI/roberta-base
  encoder_size: 256
  encoder_dropout: 0.3
  units: 256
  dropout: 0.25
  embedding_dropout: 0.3
training:
  minutes: 60
  optimizer: soap
  learning_rate: 0.002
