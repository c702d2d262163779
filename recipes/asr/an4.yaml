# Fifteen minutes on two CPU cores, from scratch.
recipe: asr
pipeline: ../../pipelines/an4.yaml
training:
  minutes: 15
  optimizer: soap
  # The learning rate ends at zero, and dev is too small to rank the epochs before.
  keep: last
