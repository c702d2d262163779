# The bundled sample: short model-written sentences, model-labelled.
dir: ../recipes/tagger/sample
format: columns
max_tokens: 80
