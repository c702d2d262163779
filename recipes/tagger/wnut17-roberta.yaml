# Named entities in social media, on a frozen RoBERTa. It needs the encoders extra.
recipe: tagger
pipeline: ../../pipelines/wnut17.yaml
model:
  encoder: FacebookAI/roberta-base
  # Train is small, and the defaults overfit it within three epochs.
  encoder_dropout: 0.4
  embedding_dropout: 0.5
  dropout: 0.4
training:
  epochs: 8
  learning_rate: 0.0015
decoding:
  # Train has far fewer entities for its words than dev has.
  span_bonus: 1.5
