# Full size, for GPUs. NOT YET TRAINED: a starting point, with no measured result.
recipe: asr
pipeline: ../../pipelines/aishell.yaml
features: {bands: 80}
augmentation: {band_mask_width: 27, time_mask_width: 25}
model: {strides: [2, 2], channels: 64, layers: 5, units: 512}
training: {epochs: 50, learning_rate: 1e-3, warmup_steps: 5000, patience: 10}
