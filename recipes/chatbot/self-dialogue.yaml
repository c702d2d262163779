# The recipe's defaults are the settings for this corpus on two CPU cores.
recipe: chatbot
pipeline: ../../pipelines/self-dialogue.yaml
training:
  minutes: 20
