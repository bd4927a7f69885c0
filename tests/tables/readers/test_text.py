import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.readers import text
from tabserve.tables.readers.table import Table
from tests.tables.files import delimited, field, first_values, read, source


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gbk", "城市 北京 上海"),
        ("cp932", "都市 東京 さいたま"),
        ("cp949", "도시 서울 부산"),
        ("cp1250", "Miejscowość Łódź Białystok"),
        ("cp1251", "Город Москва Казань"),
        ("cp1252", "Größe München Düsseldorf"),
        ("cp1254", "Şehir İstanbul Muğla"),
        ("cp1257", "Vietovė Šilutė Kėdainiai"),
    ],
)
def test_windows_code_pages(encoding, words):
    name, *cities = words.split()
    rows = [[name, "n"], *([cities[n % 2], n] for n in range(20))]
    table = read(delimited(rows).encode(encoding))
    assert set(table.require("column", name).levels) == set(cities)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_an_accent_far_down_a_file_still_decides_its_encoding(encoding):
    table = read(("city,n\n" + "Paris,1\n" * 60_000 + "Zürich,2\n").encode(encoding))
    assert table.columns[0].levels == {"Paris": 60_000, "Zürich": 1}


def test_zeros_far_down_a_file_still_show_that_it_is_not_text():
    with pytest.raises(TableError, match="is not text"):
        read(b"a,b\n" + b"1,2\n" * 20_000 + bytes(80_000))


def test_the_commas_of_a_single_column_are_not_separators():
    assert first_values("rate\n1,5\n2,25\n0,5\n4\n", field("rate")) == [1.5, 2.25, 0.5, 4]


def test_separators_inside_an_unused_column_do_not_decide_the_dialect():
    assert first_values("n,tags;more\n1,a;b\n2,c;d\n", field("n")) == [1, 2]


def test_the_lines_of_an_address_are_not_rows_between_stray_quotes():
    assert first_values('n,address\n7,"Jo Marsh\nUnit 4, Mill Rd\nYork, YO1\nEngland"\n8,x\n', field("n")) == [7, 8]
    with pytest.raises(TableError, match="line 2 has a stray"):
        first_values('n,address\n7,"a\n8,b\n9,c\n10,d"\n11,e\n', field("n"))


CELLS = st.text('a1 ,;"\n\r\té', max_size=4)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=12), st.sampled_from(",;\t"), st.integers(1, 60))
def test_cells_and_lines_do_not_depend_on_where_a_block_ends(cells, delimiter, block):
    rows = [[str(number), *pair] for number, pair in enumerate(cells)]
    content = delimited([["n", "a", "b"], *rows], delimiter)
    starts = [len(delimited(rows[:row], delimiter).splitlines()) + 2 for row in range(len(rows))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_BLOCK_CHARACTERS", block)
        patch.setattr(text, "_BLOCK_CHARACTERS_A_COLUMN", 0)
        batches = list(Table(source(content), ReadOptions(header_row=1), expected=["n", "a", "b"]).batches())
    found = [list(row) for batch in batches for row in zip(*(column.text for column in batch.columns), strict=True)]
    assert found == rows
    assert [line for batch in batches for line in batch.lines] == starts
