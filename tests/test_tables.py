"""Tables as people save them."""

import numpy as np
import pytest

from pinncc import FileError
from pinncc.tables import as_csv, read_table


@pytest.fixture
def read(tmp_path):
    def read(text, required=("t",), optional=("y",)):
        (path := tmp_path / "table.csv").write_bytes(
            text if isinstance(text, bytes) else text.encode()
        )
        return read_table(path, required, optional)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "t,y\n0.5,1e-3\n2,-4.25\n",
        "t;y\r\n0,5;1e-3\r\n2;-4,25",
        "t\ty\n0,5\t0,001\n2\t-4,25\n",
        "\ufefft,y\r0.5,0.001\r2,-4.25\r",
        "Run 7: y against t, 3 May\n\nt,y\n0.5,1E-03\n,\n\n2,-4.25\n\n",
        "sep=;\n T ; Y \n0.5;.001\n2;\N{MINUS SIGN}4.25\n",
        'note,"y [mg/L]","t (s)"\n"a, b","0,001","0,5"\nc,"-4,25",2\n',
        "# t y\n  0.5   0.001\n# a pause\n  2    -4.25\n",
        "t,y\ns,mg/L\n0.5,0.001\n2,-4.25\n",
        "t,y,site\n0.5,0.001,A\nt,y,site\n2,-4.25,B\n",
        "t (s) y (m) v (m)\n0.5 0.001 7\n2 -4.25 8\n",
        '"Run" 7\nt,y\n0.5,0.001\n2,-4.25\n',
        ",t,y,\n0,0.5,0.001,\n1,2,-4.25,\n",
        "Temperature in \N{DEGREE SIGN}C\nt,y\n0.5,0.001\n2,-4.25\n".encode("cp1252"),
    ],
)
def test_each_spelling_gives_the_same_numbers(read, text):
    assert {name: own.tolist() for name, own in read(text).items()} == {
        "t": [0.5, 2],
        "y": [0.001, -4.25],
    }


def test_empty_cells_are_missing(read):
    assert np.isnan(read("t,y\n1,\n2,NA\n3\n4,5\n")["y"]).tolist() == [True, True, True, False]


def test_case_tells_names_apart_when_it_must(read):
    assert read("T,t\n300,1\n", optional=["T"]) == {"T": 300, "t": 1}


def test_one_column_with_decimal_commas(read):
    assert read("t\n0,5\n1,25\n")["t"].tolist() == [0.5, 1.25]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5,1\n2,3\n", "no header row that names t"),
        ("t,y\n1,2\n".encode("utf-16"), "UTF-8"),
        ("t,y\n1,2\n#DIV/0!,3\n", "line 3: #DIV/0! under t"),
        ('t,y,note\n1,2,"odd\n2,3,\n', "line 2: a quote is not closed"),
        ("# Elapsed t y\n1 2\n", "line 2: there are fewer cells"),
        ("t,y,y\n1,2,3\n", "unclear which column is y"),
        ("t,y\n0,5,1,5\n", "line 2: there are more cells than headings"),
        ("t,y\n1,2\n2,<0.1\n", "line 3: <0.1 under y is not a plain number"),
        ('t,y\n1,"1,234"\n', "line 2: 1,234 may have a thousands separator"),
        ("t;y\n0,5;1.234\n", "mixes decimal points and commas"),
    ],
)
def test_doubt_is_named(read, text, message):
    with pytest.raises(FileError, match=message):
        read(text)


def test_text_cannot_become_a_formula():
    assert as_csv([["=1+1", "a,\nb", -1.5]]) == '\'=1+1,"a,\\nb",-1.5\n'
