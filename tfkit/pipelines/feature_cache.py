"""Features computed once and kept on disk, so that memory never holds more than a few clips."""

import logging
import shutil
import tempfile
import time
import weakref
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfkit.corpora.speech import audio
from tfkit.corpora.speech.utterance import Clip
from tfkit.pipelines.audio_features import LogMel

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_REPORTS = 30


class FeatureCache:
    """A temporary folder with a file a clip. It is removed with this object, or at exit."""

    def __init__(self, clips: Sequence[Clip], log_mel: LogMel, dtype: tf.DType) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="tfkit-features-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._bands, self._dtype = log_mel.bands, dtype

        @tf.function(input_signature=[tf.TensorSpec([None])], autograph=False)
        def compute(samples: tf.Tensor) -> tf.Tensor:
            return tf.cast(log_mel(samples[None], tf.shape(samples))[0][0], dtype)

        self.frames = np.zeros(len(clips), np.int64)
        reported = time.monotonic()
        for index, clip in enumerate(clips):
            features = compute(audio.load(clip, log_mel.sample_rate)).numpy()
            self._write(index, features)
            self.frames[index] = len(features)
            if time.monotonic() > reported + _SECONDS_BETWEEN_REPORTS:
                reported = time.monotonic()
                _log.info("features: %s of %s utterances", f"{index + 1:,}", f"{len(clips):,}")

    def read(self, index: tf.Tensor) -> tf.Tensor:
        """One clip's features [T, bands], as float32."""
        content = tf.io.read_file(f"{self._folder}/" + tf.strings.as_string(index))
        features = tf.reshape(tf.io.decode_raw(content, self._dtype), [-1, self._bands])
        return tf.cast(features, tf.float32)

    def _write(self, index: int, features: np.ndarray) -> None:
        try:
            (self._folder / str(index)).write_bytes(features.tobytes())
        except OSError as error:
            error.add_note(f"Features are kept in {self._folder.parent}. Set TMPDIR to move them.")
            raise
