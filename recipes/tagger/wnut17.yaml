# Named entities in social media, with the recipe's defaults.
recipe: tagger
pipeline: ../../pipelines/wnut17.yaml
training:
  minutes: 5
