import csv
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import shared_data

import tilery as ty

NAN = np.nan
USUAL = [[1.5, -2], [30, 0.25]]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "DATA.CSV"


@pytest.fixture(scope="module")
def read(path):
    def read_text(text, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return np.asarray(ty.load(path, **options))

    return read_text


def same(found, expected):
    np.testing.assert_array_equal(found, np.array(expected, np.float64), strict=True)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n30,0.25",
        "\ufeff1.5,-2\r\n30,0.25\r\n",
        "a,b\r1.5,-2\r30,.25\r",
        '"a, first","b ""2"""\n"1.5","-2"\n"+30"," 2.5E-1 "\n',
        '"two\nlines",b\n1.5,-2\n30,0.25\n',
        "Results of 3 May, run 2, all\n\nx,y\nmm,mm\n1.5, -2\n\n  \n30 , 0.25\n\n",
        "Results,\n,\nx,y\n,\n1.5,-2\n30,0.25\n,\n",
        "Run,7\nYear,2020\nx,y\n1.5,-2\n30,0.25\n",
        "Run 7\nx y\n1.5 -2\n30 0.25\n",
        "# made by 'a \"tool\n# x,y\n1.5,-2\n# between\n30,0.25\n",
        "1.5,-2 # first\n30,0.25\t#second, 2\n",
        "1.5 -2 # first\n30 0.25\n",
        "sep=;\nx;y\n1,5;-2\n30;0,25\n",
        "1,5;-2\n30;0,25\n",
        "1,5\t-2\n30\t0,25\n",
        '"1,5","-2"\n"30","0,25"\n',
        "x;y;\n1.5;-2;\n30;0.25;\n",
        "first column\tsecond column\n1.5\t-2\n30\t0.25\n",
        "   1.5D+00  -2.0D+00\n   3.0D+01 \t 2.5D-01  \n",
        "0,1\n1.5,-2.0\n30.0,0.25\n",
        "% made by a tool, 2\nx,y\n%,mm\n1.5,-2\n% between\n%1,2\n30,0.25\n",
        "% 3 4\n1.5 -2\n% between\n30 0.25\n",
        "x|y\n1.5|-2\n30|0.25\n",
        "x1,x2\n1.5,\u22122\n30,0.25\n",
        "Höhe;µ\n1,5;-2\n30;0,25\n".encode("cp1252"),
    ],
)
def test_as_people_save_them(read, text):
    same(read(text), USUAL)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,b,c\n1,,3\n,5,\n", {}, [[1, NAN, 3], [NAN, 5, NAN]]),
        ("1\t\t3\n\t5\t6\n", {}, [[1, NAN, 3], [NAN, 5, 6]]),
        ("a,b\n1,\n2,\n", {}, [[1, NAN], [2, NAN]]),
        ('x\n1\n""\n3\n', {}, [1, NAN, 3]),
        ("nan,inf\n-Infinity,NaN\n1e999,1e-999", {}, [[NAN, np.inf], [-np.inf, NAN], [np.inf, 0]]),
        ("a,b\n1,2\n,\n3,4\n", {}, [[1, 2], [NAN, NAN], [3, 4]]),
        ("a,b\n1,2\n,\n3,4\n", {"columns": "b"}, [2, NAN, 4]),
        (";\n1;2\n;\n# c\n\n ; \n3;4\n;\n# d\n;", {}, [[1, 2], [NAN, NAN], [NAN, NAN], [3, 4]]),
        ("1\t2\r\n\t\r\n3\t4\r\n\t\r\n", {}, [[1, 2], [NAN, NAN], [3, 4]]),
        ("1,2,\n,,\n3,4,\n", {}, [[1, 2], [NAN, NAN], [3, 4]]),
        ("7", {}, [7]),
        ("1,2,3", {}, [[1, 2, 3]]),
        ("1,5\n2,5\n", {}, [[1, 5], [2, 5]]),
        ("1,5\n2,5\n", {"decimal": ","}, [1.5, 2.5]),
        ('a,b\n"1,234.5",1\n"2,000",2\n', {}, [[1234.5, 1], [2000, 2]]),
        ("1.234,5;1\n2.000;2\n", {}, [[1234.5, 1], [2000, 2]]),
        ("name,a,b\nx,1,2\ny z,3,4\n", {"columns": ["b", 1]}, [[2, 1], [4, 3]]),
        ("x,1,2\ny,3,4\n", {"columns": -1}, [2, 4]),
        ("# a b\n1 2\n3 4\n", {"columns": "b"}, [2, 4]),
        ("a,b\nmm,s\n1,2\n", {"columns": "b"}, [2]),
        (",a,b\n0,1,2\n1,3,4\n", {"columns": ["a", "b"]}, [[1, 2], [3, 4]]),
        ("2019,2020\n1,2\n", {"header": True, "columns": "2020"}, [2]),
        ("2\n1,2\n3,4\n", {"skip_rows": 1}, [[1, 2], [3, 4]]),
        ("name,v\noak,\nelm,2\n", {"columns": "v"}, [NAN, 2]),
        ("oak,\nelm,2\n", {"columns": 1}, [NAN, 2]),
        ("Trees,\nname,v\nelm,2\n", {"columns": 1}, [2]),
        ("Site,North\nname,v\nelm,2\n", {"columns": "v"}, [2]),
        ("time,v\nUTC,mm\n2020-01-01,2\n", {"columns": 1}, [2]),
        ("a,b\n-,mm\n1,2\n", {}, [[1, 2]]),
        ("400nm,500nm\n1,2\n", {}, [[1, 2]]),
        ("1.5,ok\n2.5,ok\n,failed\n3.5,\n", {"columns": 0}, [1.5, 2.5, NAN, 3.5]),
        ("name\tv\nPlot 1\t1.5\nPlot 2\t2.5\n", {"columns": 1}, [1.5, 2.5]),
        ("Plot 1 2;1.5\nPlot 2 3;2.5\n", {"columns": 1}, [1.5, 2.5]),
        ("1 2\t3\n4 5\t6\n", {}, [[1, 2, 3], [4, 5, 6]]),
        ("name,2019,2020\noak,1,2\n", {"columns": "2020"}, [2]),
        (",0,1\n0,1.5,2\n1,3,4\n", {"columns": [1, 2]}, [[1.5, 2], [3, 4]]),
        (",name\n0,oak\n1,elm\n", {"columns": 0}, [0, 1]),
        ('"","2019"\n"1",5\n', {"columns": 1}, [5]),
        ('"1,5","2,5"\n3,"4,5"\n', {}, [[1.5, 2.5], [3, 4.5]]),
        ("a,b\nmm,s\n1,2\n", {"header": True}, [[1, 2]]),
        ('"1.5","2"\n"3",\n', {}, [[1.5, 2], [3, NAN]]),
        ("Model,TDS\nPoints,2\nx,y\n1,2\n", {"columns": "y"}, [2]),
        ("Rate,10\nt,v\n10:00,1\n10:01,2\n", {"columns": "v"}, [1, 2]),
        ("#NVIDIA\n#Look!\n1\n2\n", {}, [1, 2]),
        ("# a b\n1 2\n3 4\n", {"header": True, "columns": "a"}, [1, 3]),
        ("a,b\n#1,5\n#2,6\n7,8\n", {"columns": "b"}, [8]),
        ("% change,b\n1,2\n", {"columns": "% change"}, [1]),
        ('"n","v"\n"a",NA\n"b",2\n', {"columns": "v"}, [NAN, 2]),
        ("NA,EU\n1,2\n", {}, [[1, 2]]),
        ("1 NA # lost\n2 3\n", {}, [[1, NAN], [2, 3]]),
        ("a;b\n1\u00a0200,5;1\u202f234\u202f567\n3 400;5\n", {}, [[1200.5, 1234567], [3400, 5]]),
        ("1\u00a0200,5\n3,25\n", {}, [1200.5, 3.25]),
        ("a\tb\n1 234\t2\n3 456,500\t4\n", {}, [[1234, 2], [3456.5, 4]]),
        ("a,b\n", {}, np.zeros((0, 2))),
        ("first name;b;c", {"columns": ["c", "first name"]}, np.zeros((0, 2))),
        ("# a b c\n", {}, np.zeros((0, 3))),
        ("a\n", {}, []),
        (",0,1\n7,1.5,2.0\n", {}, [[7, 1.5, 2]]),
        ("0,1\n2,3\n", {"header": True}, [[2, 3]]),
        ("0,1\n1.5,2.5\n", {"header": False}, [[0, 1], [1.5, 2.5]]),
        ("0 1\n1 0\n", {}, [[0, 1], [1, 0]]),
        ("0\n1\n2\n", {}, [0, 1, 2]),
        (",v\n0,1\n1,2\n", {}, [[0, 1], [1, 2]]),
        ("a;b\n1.234;2.500\n", {"decimal": ","}, [[1234, 2500]]),
        ("a;b\n1.234;2.500\n", {"decimal": "."}, [[1.234, 2.5]]),
        ("a;b\n1,234;2,500\n", {}, [[1.234, 2.5]]),
        ("Voltage, V\n1,5\n2,5\n", {"decimal": ","}, [1.5, 2.5]),
        ("Voltage, V\n1,5\n2,5\n", {"delimiter": ","}, [[1, 5], [2, 5]]),
        ("x, y\n1, 5\n", {}, [[1, 5]]),
        ("9007199254740994\n1.2345678901234567891e19\n", {}, [2**53 + 2, 1.2345678901234567e19]),
    ],
)
def test_cells_and_columns(read, text, options, expected):
    same(read(text, **options), expected)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,2\n3\n4,5\n", {}, "row 3, column 2 ('b'): the row is ragged"),
        ("1,2\n3,4\n5,6,7\n", {}, "row 3, column 3: the row is ragged"),
        ("1,2\n3,4,5\n6,7,8\n", {}, "row 1, column 3: the row is ragged"),
        ("a,b\r\n\r\n1,2\r\n3,four\r\n", {}, "row 4, column 2 ('b'): 'four' is not a number"),
        ("1,two\n3,4\n", {}, "row 1, column 2: 'two' is not a number"),
        ("a,b\n1,2\nc,d\n3,4\n", {}, "row 3, column 1 ('a'): 'c' is not a number"),
        ("n,v\noak,OVER\nelm,2\n", {"columns": 1}, "row 2, column 2 ('v'): 'OVER' is not a number"),
        ("a,b\nOVER,OVER\nOVER,OVER\n1,2\n", {}, "'OVER' is not a number"),
        ("x\n1,5E-03\n+2,5\n1.234,56\n", {}, "under 'x' a comma may part two columns"),
        ("a;b\n1 23;2\n3;4\n", {}, "row 2, column 1 ('a'): '1 23' is not a number"),
        ("c,v\n#ff0000,5\nred,7\n", {"columns": "v"}, "row 2, column 1 ('c'): it may be a comment"),
        ("1;2\n####;3\n", {}, "row 2, column 1: it may be a comment or data"),
        ("# a b\n1 2\n3 4\n", {"header": True}, "it or the comment in row 1 may be the header"),
        ("x\n1.O5\n2\n3\n", {}, "row 2, column 1 ('x'): '1.O5' is not a number"),
        ("x\n1O\n2\n3\n", {}, "row 2, column 1 ('x'): '1O' is not a number"),
        ("1.5x,2.5y\n3,4\n", {}, "row 1, column 1: '1.5x' is not a number"),
        ("1\n#REF!\n3\n", {}, "row 2, column 1: '#REF!' is not a number"),
        ("a,b\nERROR,ERROR\n1,2\n", {}, "row 2, column 1 ('a'): 'ERROR' is not a number"),
        ("v\nabout 1.5\n2\n", {}, "row 2, column 2: the row is ragged"),
        ("0,1\n2,3\n", {}, "row 1, column 1: its numbers may name the columns or be data"),
        (",0,1\n7,2,3\n", {}, "row 1, column 2: its numbers may name the columns or be data"),
        ("0\n1.5\n", {}, "with header=True or False"),
        ("# t,cos\n0,1\n0.1,0.995\n", {}, "with header=True or False"),
        ("0,1\n0.1,0.904837\n0.2,0.818731\n", {}, "with header=True or False"),
        ("0;1\n0,333333;0,9\n0,666667;0,8\n", {}, "with header=True or False"),
        ("400,410,420\n0.1,0.2,0.3\n", {}, "with header=True or False"),
        ("a,b,c\n1,2,3\n,\n4,5,6\n", {}, "the row is ragged"),
        ("a,b\n1,2\n,\n3,4\n", {"dtype": "int64"}, "does not fit int64"),
        ("a;b\n1.234;2.500\n3.100;12.000\n", {}, "'1.234' may mark decimals or thousands"),
        ("Voltage, V\n1,5\n2,5\n", {}, "under 'Voltage, V' a comma may part two columns or mark"),
        ("t\n1700000000000000001\n", {}, "row 2, column 1 ('t'): float64 would round 17000"),
        ("1\n-9007199254740993\n", {}, "float64 would round -9007199254740993; give dtype"),
        ("1\n1.5\n", {"dtype": ty.int32}, "row 2, column 1: '1.5' does not fit int32"),
        ("1\n1700000000000000001.01\n", {"dtype": ty.int64}, "does not fit int64"),
        ("1\n256\n", {"dtype": ty.uint8}, "'256' does not fit uint8"),
        ("1\n-1\n", {"dtype": ty.uint64}, "'-1' does not fit uint64"),
        ("1\n1e20\n", {"dtype": ty.uint64}, "'1e20' does not fit uint64"),
        ("1\n-1e39\n", {"dtype": ty.float32}, "'-1e39' does not fit float32"),
        ("65519\n65520\n", {"dtype": ty.float16}, "'65520' does not fit float16"),
        ("1\nNA\n", {"dtype": ty.int64}, "'NA' does not fit int64"),
        ("1\nnan\n", {"dtype": ty.int64}, "'nan' does not fit int64"),
        ("x\n1,5\n2,5\n", {}, "row 1, column 1: under 'x' a comma may part two columns"),
        ("1,234\t5\n", {}, "row 1, column 1: the comma in '1,234' may mark decimals or thousands"),
        ("1.5;2\n1,5;2\n", {}, "row 2, column 1: '1,5' does not have the table's decimal mark"),
        ('1,2\n3,4\n5,"6\n', {}, "row 3, column 2: its quote is never closed"),
        ("a,b\n1,2\n", {"columns": "c"}, "no column 'c', only a, b"),
        ("a,a\n1,2\n", {"columns": "a"}, "another column has this name too"),
        ("1,2\n", {"columns": 2}, "columns 0 to 1, and no column 2"),
        ("", {}, "no rows of numbers"),
        ("a,b\nc,d\n", {}, "no rows of numbers"),
        ("[1:2:3]\n", {}, "no rows of numbers"),
        ("1,2\n".encode("utf-16"), {}, "not a .npy file, a .npz archive or UTF-8 text"),
    ],
)
def test_a_fault_is_named_with_its_place(read, text, options, message):
    with pytest.raises(OSError, match=f"DATA.CSV': .*{re.escape(message)}"):
        read(text, **options)


@pytest.mark.parametrize(
    "cell",
    ["<0.1", "$5", "€5", "5%", "(1.5)", "1'234", "1.#INF", "\uff11", "-", "True"]
    + ["#DIV/0!", "#VALEUR!", "#¿NOMBRE?"],
)
@pytest.mark.parametrize("text", ["a,b\n{0},{0}\n1,2\n", "a\n{0}\n1\n", "{0},{0}\n1,2\n"])
def test_a_first_row_without_numbers_is_not_lost(read, text, cell):
    with pytest.raises(OSError, match=re.escape(f"'{cell}' is not a number")):
        read(text.format(cell))


@pytest.mark.parametrize("cell", ["NA", "n/a", "#N/A", "<NA>", "NULL", "None", "#NV", "#Н/Д", "?"])
def test_a_marker_of_a_missing_value_is_nan(read, cell):
    same(read(f"a,b\n{cell},{cell}\n1,{cell}\n"), [[NAN, NAN], [1, NAN]])
    same(read(f"a b\n1 {cell}\n{cell} 2\n"), [[1, NAN], [NAN, 2]])
    same(read(f"{cell};1,5\n2;3\n"), [[NAN, 1.5], [2, 3]])
    same(read(f"a\n{cell}\n1\n"), [NAN, 1])
    same(read(f"{cell},{cell}\n"), [[NAN, NAN]])


def test_integers_are_exact_however_they_are_written(read):
    text = "t\n1700000000000000001\n+1.700000000000000003e+18\n-30.00\n1500e-2\n-0.0\n1 200\n"
    expected = [1700000000000000001, 1700000000000000003, -30, 15, 0, 1200]
    assert read(text, dtype=ty.int64, delimiter=";").tolist() == expected
    assert read(text, dtype=ty.float64, delimiter=";").tolist() == [float(n) for n in expected]
    with pytest.raises(TypeError, match="not complex64"):
        read(text, dtype=ty.complex64)


@pytest.mark.parametrize("dtype", ["int32", "float64"])
@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
def test_our_first_row_is_never_taken_for_names(name, dtype, tmp_path):
    for rows in [[0, 1], [1.5, 2.5]], [[0, 1], [2, 3]], [[400, 410], [0.5, 0.5]], [0, 0.5]:
        x = np.array(rows).astype(dtype)
        ty.save(tmp_path / name, x)
        np.testing.assert_array_equal(ty.load(tmp_path / name), x)
        delimiter = {"a.csv": ",", "a.tsv": "\t"}.get(name)
        np.testing.assert_array_equal(np.loadtxt(tmp_path / name, dtype, delimiter=delimiter), x)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.integers(1, 4).flatmap(
        lambda n: st.lists(st.lists(st.floats(), min_size=n, max_size=n), min_size=1, max_size=4)
    ),
    st.sampled_from(",;\t "),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.booleans(),
)
def test_reads_what_others_write(path, rows, delimiter, quoting, has_header):
    expected = np.array(rows)[:, 0] if len(rows[0]) == 1 else rows
    names = [f"column {i}" for i in range(len(rows[0]))]
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(
            [names] * has_header + rows
        )
    same(np.asarray(ty.load(path)), expected)
    np.savetxt(path, rows, delimiter=delimiter, header=delimiter.join(names) * has_header)
    same(np.asarray(ty.load(path)), expected)


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.TSV", "\t"), ("a.txt", " ")])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "int64", "uint64"])
def test_numpy_reads_ours_bit_for_bit(name, delimiter, dtype, device, tmp_path):
    x = np.frombuffer(np.random.default_rng(1).bytes(8 * 3 * 1001), dtype).reshape(-1, 3)
    ty.save(tmp_path / name, ty.asarray(x, device=device))
    np.testing.assert_array_equal(np.loadtxt(tmp_path / name, dtype, delimiter=delimiter), x)
    np.testing.assert_array_equal(np.asarray(ty.load(tmp_path / name, dtype=dtype)), x, strict=True)


def test_a_header_comes_back(path):
    names = ["#", 'b, "2"', "c d"]
    ty.save(path, [[1, 2, 3]], header=names)
    assert list(csv.reader(path.open())) == [names, ["1", "2", "3"]]
    assert ty.load(path, columns=names[::-1]).tolist() == [[3, 2, 1]]


@pytest.mark.parametrize("names", [["2019", "2020"], ["year", "2020"], ["25%", "0.5mg"]])
def test_a_header_of_numbers_is_no_data(path, names):
    ty.save(path, [[1, 2]], header=names)
    assert ty.load(path).tolist() == [[1, 2]]


@pytest.mark.parametrize("name", ["a.csv.gz", "a.XLSX"])
def test_the_name_of_another_format_is_refused(name, tmp_path):
    with pytest.raises(ValueError, match="names a .* file"):
        ty.save(tmp_path / name, [1])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        (np.ones((1, 1, 1)), {}, ValueError, "rank 2 or less"),
        ([1j], {}, TypeError, "cannot hold complex128"),
        ([[1, 2]], {"header": ["a"]}, ValueError, "1 names do not fit 2 columns"),
        ([[1, 2]], {"delimiter": "."}, ValueError, "the delimiter must be"),
    ],
)
def test_what_no_table_holds_is_refused(x, options, error, message, tmp_path):
    with pytest.raises(error, match=message):
        ty.save(tmp_path / "a.csv", x, **options)
    assert not list(tmp_path.iterdir())


def test_the_covariance_of_iris():
    x = ty.load(shared_data("tables") / "iris.csv")
    d = x - ty.mean(x, axis=0)
    values = np.asarray(ty.linalg.eigvalsh(d.T @ d / 149))
    np.testing.assert_allclose(values, [0.02383509, 0.0782095, 0.24267075, 4.22824171], atol=1e-8)


@pytest.mark.parametrize("delimiter", ",;|\t ")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("header", [None, ["a", "b"]])
@pytest.mark.parametrize("rows", [[[1.234, 2.125]], [[-100.125, 7], [NAN, 12.375]], [[0.5, 1.234]]])
def test_saved_decimals_do_not_read_as_thousands(path, rows, header, dtype, delimiter):
    values = np.array(rows, dtype)
    ty.save(path, values, delimiter=delimiter, header=header)
    np.testing.assert_array_equal(ty.load(path, dtype=dtype), values)
    np.testing.assert_array_equal(ty.load(path, dtype=dtype, columns=1), values[:, 1])


@pytest.mark.parametrize("header", [["1", "x,y"], ["a", " b"], ["1", " b"], ["", "NA"]])
def test_a_saved_header_is_read_as_one(path, header):
    ty.save(path, [[1, 5], [2, 5]], header=header)
    assert ty.load(path).tolist() == [[1, 5], [2, 5]]


@pytest.mark.parametrize("name", ["", "1,5"])
def test_a_header_that_reads_as_data_is_not_saved(path, name):
    with pytest.raises(ValueError, match="would be read as data"):
        ty.save(path, [1, 2], header=[name])
