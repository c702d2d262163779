# The bundled sample: short model-written sentences, model-labelled.
dir: ../recipes/tagger/sample
max_tokens: 80
