# Accented English on wav2vec2, from its CTC head. It needs the encoders extra.
recipe: asr
pipeline: ../../pipelines/speechocean762.yaml
model:
  encoder: facebook/wav2vec2-base-960h
  encoder_layers: [6, 9, 12]
  layers: 2
  units: 128
  dropout: 0.2
augmentation:
  time_masks: 1.5
training:
  minutes: 40
  optimizer: soap
  learning_rate: 2e-3
  evaluation_steps: 0
decoding:
  lm: train
