"""A tiny corpus in PropBank's columns, with parses."""

import itertools

SENTENCE = """\
d 0 0 {0} NNP (TOP(S(NP*) - - (ARG0*)
d 0 1 {1} VBD (VP* {1} {1}.01 (V*)
d 0 2 the DT (NP* - - (ARG1*
d 0 3 {2} NN *)) - - *)
d 0 4 . . *)) - - *

"""
_WORDS = ["Ann", "Bo", "Cy", "Zoë"], ["saw", "took", "sent"], ["box", "key", "photo", "cat"]


def write_corpus(folder):
    sentences = [SENTENCE.format(*words) for words in itertools.product(*_WORDS)]
    folder.mkdir(exist_ok=True)
    (folder / "train.conll").write_text("".join(sentences[5:]))
    (folder / "dev.conll").write_text("".join(sentences[:5]))
    return folder
