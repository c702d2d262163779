"""An ONNX export as a back end, through ONNX Runtime."""

ONNX_MODEL, ONNX_VOCABULARY = "model.onnx", "vocabulary.json"
ONNX_TOKENIZER, ONNX_SENTENCEPIECE = "tokenizer.json", "sentencepiece.model"
