# Six minutes on two CPU cores, on Whisper's frozen encoder. It needs the encoders extra.
recipe: asr
pipeline: ../../pipelines/an4.yaml
model:
  encoder: openai/whisper-base
  encoder_layers: [6]
  encoder_dropout: 0.3
  layers: 1
  units: 160
  dropout: 0.25
augmentation:
  time_masks: 2
training:
  minutes: 6
  # The learning rate ends at zero, and dev is too small to rank the epochs before.
  keep: last
