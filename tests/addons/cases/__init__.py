from tests.addons.cases import attention, cells, crf, decoding, losses, models
from tests.addons.cases.measuring import CASES, flattened

MODULES = [attention, cells, crf, decoding, losses, models]


def run(name, tfa):
    return flattened(CASES[name](tfa))
