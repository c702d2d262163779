# The bundled sample: short model-written sentences, model-labelled.
dir: ../recipes/srl/sample
format: conll2005
max_tokens: 160
