"""A CSV file that is shared among tasks reads exactly as it does whole. This needs no Spark."""

import gzip
import random

import pytest

from graphmill.construct.plan import InputTable
from graphmill.construct.spark.csv_ranges import split_large
from graphmill.construct.storage import Prefix
from graphmill.construct.tables.reading import Inputs
from graphmill.errors import InputError

FIELDS = ["a", "", "é", '5" disk', '"x,y"', '"\n"', '"1,2\n3,4\n"', '"say ""hi""\n"', '""""', '",\n,"', "BZh"]


@pytest.fixture(autouse=True)
def _small_ranges(monkeypatch):
    monkeypatch.setattr("graphmill.construct.spark.csv_ranges.RANGE_BYTES", 41)


def whole_and_split(folder, content, **options):
    (folder / "t.csv").write_bytes(content)
    source = InputTable("csv", ("t.csv",), ",", **options)
    pieces = Inputs(Prefix.of(folder)).open(source, {"one": "id", "other": "text"}).pieces
    return pieces, split_large(pieces, lambda function, items: list(map(function, items)))


def rows(pieces):
    return [row for piece in pieces for block in piece() for row in block().to_pylist()]


@pytest.mark.parametrize("seed", range(30))
def test_values_lines_and_faults_are_the_same(tmp_path, seed):
    draw = random.Random(seed)
    top, options = draw.choice(
        [
            (["id,text"], {}),
            (['\ufeff"id","text"'], {}),
            (['"A title', "", "id,text"], {"skip_rows": 1}),
            (["\ufeff0,0"], {"column_names": ("id", "text")}),
        ]
    )
    lines = [",".join(draw.choices(FIELDS, k=draw.choice([2] * 9 + [0, 1, 3]))) for _ in range(60)]
    lines.insert(30, "id,text")
    text = draw.choice(["\n", "\r\n"]).join(top + lines) + draw.choice(["", "\n"])
    whole, split = whole_and_split(tmp_path, text.encode(), **options)
    assert len(split) > 3
    assert rows(split) == rows(whole)


@pytest.mark.parametrize("fault", ['1,"open', '1,"closed"early'])
def test_bad_quoting_is_reported_with_its_own_line(tmp_path, fault):
    lines = ["id,text", *["1,abcdefgh"] * 9000, fault, *["1,a"] * 30]
    with pytest.raises(InputError, match="line 9002"):
        rows(whole_and_split(tmp_path, "\n".join(lines).encode())[1])


@pytest.mark.parametrize(
    "saved", [lambda text: gzip.compress(text.encode()), lambda text: text.encode("utf-16")]
)
def test_compressed_and_wide_text_stays_whole(tmp_path, saved):
    whole, split = whole_and_split(tmp_path, saved("id,text\n" + "".join(f"{n},{n**3}\n" for n in range(99))))
    assert split == whole and len(rows(split)) == 99
