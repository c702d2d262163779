recipe: asr
pipeline: ../../pipelines/fsdd.yaml
features: {sample_rate: 8000, bands: 32}
model: {layers: 2}
training: {epochs: 40}
