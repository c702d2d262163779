"""Words and their characters, a BiLSTM and a CRF (Lample et al. 2016; Ma and Hovy 2016)."""

import keras
import tensorflow as tf

from tfkit.layers import CRF, BiLSTM
from tfkit.layers.head import RowLosses, with_loss
from tfkit.pretrained.text.stages import EncodedWords
from tfkit.recipes.tagger.config import TaggerModel
from tfkit.recipes.tagger.tag_set import labels_in, scheme_in
from tfkit.recipes.tagger.words import Ids, WordEncoder
from tfkit.tasks.recipe import Vocabularies
from tfkit.tasks.tagging.words import sequence_dropout
from tfkit.training.model import Model

# A row of padding has this id too, so the loss leaves out both. Labels are counted from the next.
NO_LABEL_ID = 0


class Labeller(keras.layers.Layer):
    """Labels the whole sentence, and tells each word its guess (Qin et al. 2019)."""

    def __init__(self, labels: int, size: int) -> None:
        super().__init__()
        self.scores = keras.layers.Dense(labels)
        # From zeros, a model that gains labels tags as it did before.
        self.feedback = keras.layers.Dense(size, use_bias=False, kernel_initializer="zeros")
        self.scores.build((None, size))
        self.feedback.build((None, labels))
        self.supports_masking = self.built = True

    def call(self, features: tf.Tensor, mask: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The features [B, T, D] with the guess added, and the labels' logits [B, L]."""
        # An LSTM's outputs are above -1, so this is a maximum over the real steps.
        logits = self.scores(tf.reduce_max(tf.where(mask[..., None], features, -1.0), axis=1))
        return features + self.feedback(tf.nn.softmax(logits))[:, None], logits


class TaggerNetwork(Model):
    """From what `WordInputs` makes of words to tag ids [B, T], or to `tags` and `label` [B]."""

    def __init__(
        self,
        config: TaggerModel,
        vocabularies: Vocabularies,
        pretrained: EncodedWords | None = None,
    ) -> None:
        super().__init__(name="tagger")
        self.encoder = WordEncoder(config, vocabularies)
        self.word_dropout = sequence_dropout(config.embedding_dropout)
        self.pretrained = pretrained
        self.lstms = [
            BiLSTM(
                config.units, cell_clip=config.cell_clip, recurrent_dropout=config.recurrent_dropout
            )
            for _ in range(config.layers)
        ]
        self.dropout = sequence_dropout(config.dropout)
        self.crf = CRF(tags=vocabularies["tags"], constraints=scheme_in(vocabularies))

        word_size = self.encoder.size + (pretrained.size if pretrained else 0)
        for depth, lstm in enumerate(self.lstms):
            lstm.build((None, None, 2 * config.units if depth else word_size))
        self.crf.build((None, None, 2 * config.units))
        # It comes last, so that a model with one can start from the weights of one without.
        labels = len(labels_in(vocabularies))
        self.labeller = Labeller(labels, 2 * config.units) if labels else None
        self.built = True

    def call(self, inputs: Ids, training: bool = False) -> tf.Tensor | dict[str, tf.Tensor]:
        features, mask, logits = self.encode(inputs, training)
        tags = self.crf(features, mask=mask)
        if logits is None:
            return tags

        def loss(ids: tf.Tensor) -> RowLosses:
            due = tf.one_hot(ids - NO_LABEL_ID - 1, logits.shape[1])
            losses = -tf.reduce_sum(due * tf.nn.log_softmax(logits), axis=1)
            return RowLosses(losses, ids != NO_LABEL_ID)

        label = NO_LABEL_ID + 1 + tf.argmax(logits, axis=1, output_type=tf.int32)
        return {"tags": tags, "label": with_loss(label, loss)}

    def encode(
        self, inputs: Ids, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor | None]:
        """The CRF's features and mask, and the labels' logits if there are labels."""
        features, mask = self.encoder(inputs)
        features, logits = self.word_dropout(features, training=training), None
        if self.pretrained:
            features = self.pretrained(features, inputs, training=training)
        for depth, lstm in enumerate(self.lstms):
            features = self.dropout(lstm(features, mask=mask, training=training), training=training)
            if self.labeller and not depth:
                features, logits = self.labeller(features, mask=mask)
        return features, mask, logits
