# A chatbot's intents and slots, on a frozen BERT. It needs the encoders extra.
recipe: tagger
pipeline: ../../pipelines/snips.yaml
data:
  max_tokens: 1200
model:
  encoder: google-bert/bert-base-uncased
  encoder_size: 256
  encoder_dropout: 0.5
  units: 192
  embedding_dropout: 0.4
  dropout: 0.5
training:
  epochs: 16
  weight_decay: 0.2
  patience: null
