"""A trained model's weights as an ONNX graph of standard operators.

Converters cannot follow TensorFlow's loops, so each layer is written out again here. An export is
kept only if it gives the trained model's answers, which holds the two forms together.
"""
