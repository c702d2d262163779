# ruff: noqa: RUF001
import json

import pytest

import tfkit
from tests import sounds
from tfkit.corpora.speech.transcripts import Normaliser, normalise, normaliser_of
from tfkit.recipes.asr.config import AsrConfig, AsrData
from tfkit.runs import settings

# Each is in lower case with no punctuation, as its language writes it.
SPELLINGS = {
    "Armenian": "և արևելք",
    "Bengali": "র\u200d্যাব",
    "Devanagari": "नमस्ते हिंदी दुःख",
    "German": "straße",
    "Greek": "οδός σας",
    "Hawaiian": "\u02bbōlelo hawai\u02bbi",
    "Hebrew": "ג\u05f3ורג\u05f3 צה\u05f4ל",
    "Japanese": "人々のコーヒー",
    "Korean": "ㅋㅋ 한국어",
    "Lao": "ໜ້ຳ",
    "Malayalam": "അവന്\u200d",
    "Mongolian": "ᠬᠠᠷ\u180eᠠ",
    "Persian": "می\u200cروم",
    "Salish": "k\u02b7a t\u02b0a",
    "Sinhala": "ශ්\u200dරී",
    "Thai": "น้ำทำงาน",
    "Tibetan": "བོད་སྐད",
    "Yoruba": "lẹ́'nu",
}


@pytest.mark.parametrize("language", SPELLINGS)
def test_normalising_leaves_letters_as_they_are(language):
    assert normalise(f"«{SPELLINGS[language]}»!") == SPELLINGS[language]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("п\u02bcять п\u2019ять п'ять", "п'ять п'ять п'ять"),
        ("don\u00b4t \u00b4", "don't"),
        ("ΟΔΟΣ.ΚΑΙ", "οδος και"),
        ("Ինչո\u055eւ", "ինչու"),
        ("צה\"ל ג'ורג'", "צה\u05f4ל ג\u05f3ורג\u05f3"),
        ("جم\u0640يل", "جميل"),
        ("Acme™ ﬁ\u00adnal ｺｰﾋﾞ", "acme final コービ"),
    ],
)
def test_ways_of_typing_a_word_become_one(text, expected):
    assert normalise(text) == normalise(expected) == expected


def test_stored_runs_keep_their_normalising():
    assert normalise("Hawai\u02bbi น้ำ", version=2) == "hawai'i น้\u0e4d\u0e32"


@pytest.mark.parametrize(
    ("language", "text", "expected", "left"),
    [
        ("en", "21 of 1,200.", "twenty one of one thousand two hundred", []),
        ("en-GB", "The 3rd, in 1984", "the third in nineteen eighty four", []),
        ("en", "3.05 007 <spk1>", "three point zero five zero zero seven", []),
        ("en", "mp3 3:45 -5 .5 80s", "mp3 3 45 5 5 80s", ["3", "3:45", "5", "5", "80"]),
        ("en", "555-0120", "555 0120", ["555", "0120"]),
        ("en", "$2.50", "$two point five zero", ["$2.50"]),
        ("de", "21 und 1.200", "einundzwanzig und 1 200", ["1.200"]),
        ("fr", "2 000 et 71", "deux mille et soixante et onze", []),
        ("zh", "有101个", "有一百零一个", []),
        ("hi", "२१", "इक्कीस", []),
        ("tr", "IŞIK İzmir 6", "\u0131ş\u0131k izmir alt\u0131", []),
    ],
)
def test_numbers_are_spelt_unless_their_reading_is_in_doubt(language, text, expected, left):
    found, doubts = AsrData(language=language, numbers="spell").normaliser.with_doubts(text)
    assert (found, [x.written for x in doubts if x.kind == "digits"]) == (expected, left)


@pytest.mark.parametrize(
    ("notes", "expected"),
    [(None, "go silence on far off cough"), ("remove", "go on"), ("spoken", None)],
)
def test_notes(notes, expected):
    text = "Go (silence) [noise] on [far off] *cough*"
    found, doubts = Normaliser(notes=notes).with_doubts(text)
    assert found == (expected or "go silence noise on far off cough")
    assert [doubt.kind for doubt in doubts] == ["notes"] * 4 * (notes is None)


def test_replacements_take_whole_words_in_any_case_and_are_not_chained():
    table = {"%": "percent", "$": "dollars", "dr.": "Doctor", "US": "u s", "us": "us", "u": "you"}
    table |= {"5": "five", "5%": "a twentieth", "北京": "上海", "*": ""}
    found = Normaliser(replace=table)("DR. U, US bus us u's $5 15% 5% 5.5 在北京 *")
    assert found == "doctor you u s bus us u's five dollars 15 percent a twentieth 5 5 在上海"


def test_tokens_are_replaced_and_removed_whole():
    clean = Normaliser(alphabet="tokens", replace={"AH0": "@", "sil": ""}, notes="remove")
    assert clean.with_doubts("sil { AH0 ah0 } <unk> AH01") == ("{ @ ah0 } AH01", ())


def test_the_settings_survive_python_the_command_line_and_a_card():
    typed = settings.parse_assignments(['data.replace={"dr.": doctor, no: 1}', "data.language=no"])
    given = {"data": {"replace": {"dr.": "doctor", "no": "1"}, "language": "no"}}
    for overrides in (typed, given):
        stored = {"recipe": "asr", "data": {"numbers": "spell"}}
        settings.override(stored, settings.dotted(overrides))
        card = json.dumps(settings.typed(stored, AsrConfig, "").data.normaliser.card())
        assert normaliser_of(json.loads(card))("Dr. No 2") == "doctor én to"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"numbers": "spell"}, "data.language among af, "),
        ({"language": "English"}, "a code such as en"),
        ({"numbers": "spell", "language": "en", "alphabet": "tokens"}, "in tokens"),
        ({"replace": {"%": None}}, "should be text"),
        ({"replace": {" ": "a"}}, "blank"),
    ],
)
def test_settings_that_cannot_work_are_refused(data, message):
    with pytest.raises(tfkit.UsageError, match=message):
        settings.typed({"recipe": "asr", "data": data}, AsrConfig, "")


def test_validation_names_each_doubt_until_a_setting_deals_with_it(tmp_path):
    texts = ["up 20%", "press *", "a (silence) b", "[noise] a", "plain"]
    for name, text in zip(["a", "b", "c", "ab", "bc"], texts, strict=True):
        sounds.record(tmp_path / f"{text[:2]}{len(text)}.wav", name * 12)
    rows = "".join(f"{text[:2]}{len(text)}.wav,{text}\n" for text in texts)
    (train := tmp_path / "train.csv").write_text(f"path,text\n{rows}")
    dev = sounds.write_manifest(tmp_path / "dev.jsonl", ["a"])

    def found(**data):
        report = tfkit.validate_corpus("asr", train=train, dev=dev, settings={"data": data})
        ours = (x for x in report.findings if x.code.startswith(("transcript-", "skipped-")))
        return {x.code: (x.count, x.examples) for x in ours}

    assert found() == {
        "transcript-digits": (1, (f"{train}:2: 20",)),
        "transcript-symbols": (2, (f"{train}:2: %", f"{train}:3: *")),
        "transcript-notes": (2, (f"{train}:4: (silence)", f"{train}:5: [noise]")),
    }
    dealt_with = {"replace": {"%": "percent", "*": "star"}, "language": "en", "numbers": "spell"}
    assert found(**dealt_with, notes="remove") == {}
    assert found(**dealt_with, notes="skip")["skipped-notes"][0] == 2
