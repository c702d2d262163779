# Named entities in social media, training four of RoBERTa's layers. It needs the encoders extra.
recipe: tagger
pipeline: ../../pipelines/wnut17.yaml
model:
  encoder: FacebookAI/roberta-base
  encoder_layers: [8, 10]
  frozen_layers: 6
  embedding_dropout: 0.5
training:
  minutes: 15
  learning_rate: 0.001
  encoder_learning_rate: 0.0001
  warmup_steps: 50
decoding:
  # Train has far fewer entities for its words than dev has.
  span_bonus: 1.5
