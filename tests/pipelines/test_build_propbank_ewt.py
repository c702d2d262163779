import gzip

from tests.support import python, succeeds


def sentences(path):
    blocks = gzip.decompress(path.read_bytes()).decode().split("\n\n")
    return [[line.split() for line in block.splitlines()] for block in blocks if block.strip()]


def test_the_upstream_files_give_the_reference_corpus(shared_data, tmp_path):
    upstream = shared_data / "upstream-layouts"
    clones = upstream / "propbank-release", upstream / "UD_English-EWT"
    report = succeeds(python("pipelines/build_propbank_ewt.py", *clones, "--out", tmp_path))
    assert "with no PropBank file: 1" in report
    for split, documents in [("train", 3), ("dev", 2), ("test", 3)]:
        name = f"ewt.{split}.gold_conll.gz"
        built = sentences(tmp_path / name)
        names = {sentence[0][0] for sentence in built}
        assert len(names) == documents
        assert built == [
            s for s in sentences(shared_data / "propbank-ewt" / name) if s[0][0] in names
        ]
