"""Whisper's encoder and wav2vec2, from raw audio."""
