"""A script for the environment that has `transformers`: each layer's states for some clips.

Standard input lists jobs of `folder`, `clips` (an .npz) and `out`. One with `tiny`, the settings of
a config, first makes a small random model there.
"""

import json
import sys

import numpy as np
import torch
import transformers


def write_tiny(folder, settings):
    config = transformers.AutoConfig.for_model(**settings)
    is_whisper = config.model_type == "whisper"
    torch.manual_seed(0)
    model = transformers.WhisperModel(config) if is_whisper else transformers.Wav2Vec2ForCTC(config)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    model.save_pretrained(folder)
    if is_whisper:
        transformers.WhisperFeatureExtractor(config.num_mel_bins).save_pretrained(folder)
    else:
        normalises = not config.do_stable_layer_norm
        transformers.Wav2Vec2FeatureExtractor(do_normalize=normalises).save_pretrained(folder)


def whisper_states(encoder, spectra, samples):
    """It insists on 30 seconds, so it is given a table of just the clip's positions."""
    steps = -(-len(samples) // 320)
    table = encoder.embed_positions
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(table.weight[:steps])
    encoder.config.max_source_positions = steps
    found = encoder(spectra[..., : 2 * steps], output_hidden_states=True)
    encoder.embed_positions = table
    return found.hidden_states[1], found.last_hidden_state


def answers(folder, clips):
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
    is_whisper = isinstance(extractor, transformers.WhisperFeatureExtractor)
    kind = transformers.WhisperModel if is_whisper else transformers.Wav2Vec2ForCTC
    model = kind.from_pretrained(folder).eval()
    for name, samples in clips.items():
        inputs = extractor(samples, sampling_rate=16000, return_tensors="pt")
        if is_whisper:
            first, last = whisper_states(model.encoder, inputs.input_features, samples)
        else:
            found = model.wav2vec2(inputs.input_values, output_hidden_states=True)
            first, last = found.hidden_states[1], found.last_hidden_state
            yield f"{name} logits", model.lm_head(last)[0]
        yield name, torch.cat([first[0], last[0]], dim=1)


if __name__ == "__main__":
    for job in json.load(sys.stdin):
        if job.get("tiny"):
            write_tiny(job["folder"], job["tiny"])
        with torch.no_grad():
            found = answers(job["folder"], np.load(job["clips"]))
            np.savez(job["out"], **{name: x.numpy() for name, x in found})
