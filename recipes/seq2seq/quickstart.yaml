# A small model of English pronunciation, from one pass over CMUdict.
recipe: seq2seq
data:
  batch_size: 128
  dev_fraction: 0.005
  boundaries: [[8, 8], [12, 11], [35, 35]]
model:
  embedding_size: 48
  units: 96
  encoder_units: 64
  dropout: 0
training:
  epochs: 1
  learning_rate: 6e-3
