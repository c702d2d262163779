"""`transformers`, with fused attention. In bfloat16, its weights and states are all rounded."""

from typing import Any

import torch
import transformers

from benchmarks.sides.serving import Problem, Work, serve
from tfkit import configure_process


def text_encoder(problem: Problem, threads: int) -> Work:
    model, ids = _model(problem, threads), torch.tensor(problem["ids"])
    return lambda: _mean_state(model, ids)


def speech_encoder(problem: Problem, threads: int) -> Work:
    encoder, samples = _model(problem, threads).encoder, problem["samples"]
    extractor = transformers.AutoFeatureExtractor.from_pretrained(str(problem["name"]))

    def work() -> list[Any]:
        spectra = extractor(samples, sampling_rate=16000, return_tensors="pt").input_features
        return _mean_state(encoder, spectra.to(encoder.dtype))

    return work


def _mean_state(model: Any, inputs: Any) -> list[Any]:
    with torch.inference_mode():
        return [model(inputs).last_hidden_state.float().mean(1)]


def _model(problem: Problem, threads: int) -> Any:
    configure_process(quiet=False, xla_cache=False)  # The allocator is set for the peers too.
    torch.set_num_threads(threads)
    name, dtype = str(problem["name"]), str(problem["precision"])
    return transformers.AutoModel.from_pretrained(name, dtype=dtype, attn_implementation="sdpa")


if __name__ == "__main__":
    serve({"text_encoder": text_encoder, "speech_encoder": speech_encoder})
