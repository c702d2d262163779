# A check of a new corpus: give a few utterances as both --train and --dev, and expect a CER of 0.
recipe: asr
data: {max_overlap: 1, max_tokens: 2400}
augmentation: {speed: 0, tempo: 0, tone: 0, band_masks: 0, time_masks: 0}
model: {dropout: 0, recurrent_dropout: 0}
training: {epochs: 150, evaluation_steps: 100}
