# Twenty minutes on two CPU cores. It needs the encoders extra.
recipe: chatbot
pipeline: ../../pipelines/self-dialogue.yaml
model:
  pretrained: distilbert/distilgpt2
training:
  minutes: 19.5
