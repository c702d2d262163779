# A chatbot's intents and slots, on a frozen BERT. It needs the encoders extra.
recipe: tagger
pipeline: ../../pipelines/snips.yaml
model:
  encoder: google-bert/bert-base-uncased
  encoder_dropout: 0.3
  dropout: 0.4
training:
  epochs: 15
  learning_rate: 0.002
