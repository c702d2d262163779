recipe: chatbot
pipeline: ../../pipelines/chatterbot-english.yaml
model:
  subwords: 1200
  embedding_size: 96
  units: 128
  dropout: 0.1
training:
  epochs: 25
  learning_rate: 8e-3
