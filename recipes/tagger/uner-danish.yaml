# Named entities in Danish, on a frozen XLM-RoBERTa. It needs the encoders extra.
recipe: tagger
pipeline: ../../pipelines/uner-danish.yaml
model:
  encoder: FacebookAI/xlm-roberta-base
  encoder_dropout: 0.3
  embedding_dropout: 0.5
  dropout: 0.4
training:
  epochs: 8
  learning_rate: 0.0015
