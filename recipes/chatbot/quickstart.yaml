# Dev is best after a few epochs, long before the stock replies are learnt, so it keeps the last.
recipe: chatbot
pipeline: ../../pipelines/chatterbot-english.yaml
model:
  subwords: 1200
  embedding_size: 96
  units: 128
  dropout: 0.05
  recurrent_dropout: 0
  embedding_dropout: 0
training:
  epochs: 14
  learning_rate: 1e-2
  evaluation_steps: 200
  patience: null
  keep: last
decoding:
  anti_lm_weight: 0
  length_reward: 0.3
