# Accented English on Whisper's frozen encoder, with a language model. It needs the encoders extra.
recipe: asr
pipeline: ../../pipelines/speechocean762.yaml
model:
  encoder: openai/whisper-small
  encoder_layers: [8, 10, 12]
  encoder_stride: 2
  encoder_dropout: 0.3
  layers: 2
  units: 160
  dropout: 0.25
augmentation:
  time_masks: 1.5
training:
  minutes: 25
  optimizer: soap
  learning_rate: 2e-3
  evaluation_steps: 0
decoding:
  lm: train
