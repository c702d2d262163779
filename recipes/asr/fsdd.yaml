recipe: asr
pipeline: ../../pipelines/fsdd.yaml
features: {sample_rate: 8000, bands: 32}
model: {units: 96}
training: {epochs: 40}
