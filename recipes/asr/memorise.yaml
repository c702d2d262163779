# A check of a new corpus: give a few utterances as both --train and --dev, and expect a CER of 0.
recipe: asr
data: {max_overlap: 1, max_tokens: 2400}
augmentation: {silence: 0, noise: 0, copies: 1, speed: 0, tempo: 0, tone: 0, band_masks: 0, time_masks: 0}
decoding: {uncut_seconds: 600}
model: {dropout: 0, recurrent_dropout: 0}
training: {epochs: 150, evaluation_steps: 100}
