import bz2
import csv
import gzip
import hashlib
import io
import lzma
import re
import zipfile

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.errors import InputError

CLEAN = "age,dose,unit,y\n61,1.5,Réa,1\n47,0.25,CCU,0\n55,NA,MICU,0\n70,12.125,CCU,1\n38,3,Réa,0\n"
TRUTH = {
    "y": [1, 0, 0, 1, 0],
    "age": [61, 47, 55, 70, 38],
    "dose": [1.5, 0.25, None, 12.125, 3],
    "unit": ["Réa", "CCU", "MICU", "CCU", "Réa"],
}
HEADER, *ROWS = CLEAN.splitlines()
NUMBERED = "".join(f'"{i + 1}",{row}\n' for i, row in enumerate(ROWS))
SAVINGS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "spaces with gaps": CLEAN.replace(",", " ").replace("NA", ""),
    "aligned": "".join("".join(f"{cell:>9}" for cell in line.split(",")) + "\n" for line in CLEAN.splitlines()),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": re.sub(r"([^,\n]+)", r'"\1"', CLEAN).replace(",", ", "),
    "titles": "Ward audit, spring\n\nExported,today\n" + CLEAN,
    "titles with crlf": ("Ward audit\n\n\n" + CLEAN).replace("\n", "\r\n"),
    "titles with separators": "Ward audit,,,\n,,,\n" + CLEAN,
    "title of two lines": '"Ward\naudit",,,\n' + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": "Patient,,Stay,\n" + CLEAN,
    "empty rows": CLEAN.replace("0\n", "0\n,,,\n\n  \n,\n"),
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},,\n" for line in CLEAN.splitlines()),
    "closing separator": CLEAN.replace("\n", ",\n"),
    "closing separator on rows": HEADER + "\n" + "".join(f"{row},\n" for row in ROWS),
    "closing separator on some rows": CLEAN.replace("0\n", "0,\n"),
    "closing separator on header": CLEAN.replace("\n", ",\n", 1),
    "row names": f'"",{HEADER}\n{NUMBERED}',
    "row names without header": f"{HEADER}\n{NUMBERED}",
    "write.table": f"{HEADER}\n{NUMBERED}".replace(",", " "),
    "decomposed accents": CLEAN.replace("é", "e\u0301", 1),
    **{f"missing as {mark}": CLEAN.replace("NA", mark) for mark in ("", "#N/A", ".", "?", " ? ", "NULL", "NaN", "n/a")},
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_saving_gives_the_same_values(read, decoded, saving):
    assert decoded(read(SAVINGS[saving])) == TRUTH


def zipped(content):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", content)
    return out.getvalue()


PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zip": zipped}
PACKERS["zst"] = lambda content: pa.compress(content, "zstd", asbytes=True)


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_text_is_read_and_a_cut_copy_is_refused(read, refusal, decoded, suffix):
    packed = PACKERS[suffix](CLEAN.encode())
    dataset = read(packed, f"t.csv.{suffix}")
    assert decoded(dataset) == TRUTH
    assert dataset.reading.sha256 == hashlib.sha256(packed).hexdigest()
    assert "damaged" in refusal(packed[:-20], f"t.csv.{suffix}")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_the_key(read, refusal, decoded, encoding):
    assert "data.encoding" in refusal(CLEAN.encode(encoding))
    assert decoded(read(CLEAN.encode(encoding), data={"encoding": encoding})) == TRUTH


def test_a_bad_byte_far_into_the_file_names_the_encoding(refusal):
    assert "data.encoding" in refusal(b"x,y\n" + b"a,1\nb,0\n" * 20_000 + b"\xe9,1\n")


def test_a_file_without_header_takes_names_from_the_study(read, refusal, decoded):
    body = "\n".join(ROWS)
    assert decoded(read(body, data={"columns": HEADER.split(",")})) == TRUTH
    assert "columns = [" in refusal(body)
    assert "gives 2 names, but t.csv has 4" in refusal(body, data={"columns": ["a", "y"]})


def test_header_row_and_columns_rename(read, decoded):
    dataset = read("a title\nA,B,C,D\n" + "\n".join(ROWS), data={"columns": HEADER.split(","), "header_row": 2})
    assert decoded(dataset) == TRUTH


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        (CLEAN.replace("0.25", "<0.1"), ["line 3", '"dose"', "<0.1", "limits ="]),
        (CLEAN.replace("0.25", "trace"), ["line 3", '"dose"', "trace", "missing ="]),
        ("Title\n\n" + CLEAN.replace("\n70", "\n\n,,,\n70+"), ["line 9", '"age"', "70+"]),
        (CLEAN.replace("12.125", '"1,234"'), ["line 5", '"dose"', "1,234", "decimal ="]),
        (CLEAN.replace("70", '"1,234"'), ["line 5", '"age"', "1,234", "decimal ="]),
        (CLEAN.replace("12.125", '"12,5"'), ["line 5", '"dose"', "decimal mark"]),
        ("x;y\n1,234;1\n987;0\n2,500;1\n", ["line 2", '"x"', "two ways"]),
        ("x;y\n1.234;1\n987;0\n2.500;1\n", ["line 2", '"x"', "two ways"]),
        ("w;x;y\n0,5;1.234;1\n1,5;987;0\n2,5;12;1\n", ["line 2", '"x"', "two ways"]),
        (CLEAN.replace("dose", "age "), ["line 1", '"age"', "Rename"]),
        (CLEAN.replace("CCU,0", "CCU"), ["line 3", '"y"', "3 fields"]),
        (CLEAN.replace("CCU,0", "CCU,0,9"), ["line 3", '"y"', "5 fields"]),
        (CLEAN + "Total,16.875,,2\n", ["line 7", "totals row", '"age"']),
        (CLEAN + "271,16.875,,2\n", ["line 7", "totals row", '"age"']),
        (CLEAN.replace("0.25", "-Inf"), ["line 3", '"dose"', "infinite"]),
        (CLEAN.replace("0.25", "1e999"), ["line 3", '"dose"', "infinite"]),
        ('y,x,note\n1,2,a\n0,3,"b\n1,4,c\n0,5,d\n', ["line 3", "quote"]),
        ("x,y\n" + "<0.1,0\n" * 9 + "0.2,1\n0.3,0\n", ["line 2", '"x"', "<0.1"]),
        ('w,x,y\n0.5,"1,2",0\n1.5,3,1\n2.5,"2,3",1\n', ["line 2", '"x"', 'type = "category"']),
        ("ward,x,y\nTotal,10,2\n" + "".join(f"w{i},{i},{i % 2}\n" for i in range(5)), ["line 2", "totals row"]),
        ("x,y\n(1.5),0\n(2),1\n3-,0\n4.5,1\n", ["line 2", '"x"', "(1.5)"]),
        ("", ["empty"]),
        (HEADER, ["no rows"]),
        (CLEAN.replace(",y", ",Y"), ['no column "y"', 'Did you mean "Y"']),
    ],
)
def test_messages_name_the_place_and_the_fix(refusal, content, parts):
    message = refusal(content)
    assert all(part in message for part in ["t.csv", *parts]), message


def test_the_fixes_that_messages_offer_work(read, decoded):
    thousand = CLEAN.replace("70", '"1,234"')
    assert decoded(read(thousand, data={"decimal": "."}))["age"][3] == 1234
    assert decoded(read("x;y\n1,234;1\n987;0\n2;1\n", data={"decimal": ","}))["x"] == [1.234, 987, 2]
    for odd in ("<0.1", "inf"):
        assert decoded(read(CLEAN.replace("0.25", odd), features={"dose": {"missing": [odd]}}))["dose"][1] is None
    assert "dose" not in decoded(read(CLEAN.replace("0.25", "<0.1"), data={"exclude": ["dose"]}))


def test_a_level_named_total_is_not_a_totals_row(read):
    assert len(read(CLEAN + "66,2,Total,1\n")) == 6


def test_faults_beyond_the_first_rows_are_found(read, refusal, column_csv):
    cells = [i / 8 for i in range(60_000)]
    assert "line 60002" in refusal(column_csv([*cells, "<0.1"]))
    assert "line 60002" in refusal(column_csv([*cells, "1,2"]))
    assert read(column_csv([*cells, " NA "])).column(0)[:-1].tolist() == cells


def test_a_glob_stacks_files_whatever_their_column_order(read, refusal, decoded, tmp_path):
    (tmp_path / "p2.csv").write_text("\n".join([HEADER, *ROWS[:2]]), encoding="utf-8")
    flipped = "\n".join(",".join(line.split(",")[::-1]) for line in [HEADER, *ROWS[2:]])
    (tmp_path / "p10.csv").write_text(flipped.replace("NA", " NA"), encoding="utf-8")
    assert decoded(read(None, "p*.csv")) == TRUTH
    (tmp_path / "p10.csv").write_text(flipped.replace("38", "old"), encoding="utf-8")
    assert "p10.csv, line 4" in refusal(None, "p*.csv")
    (tmp_path / "p10.csv").write_text(flipped.replace("unit", "ward"), encoding="utf-8")
    assert '"unit", "ward"' in refusal(None, "p*.csv")
    assert 'Did you mean "p2.csv"' in refusal(None, "p3.csv")


def test_any_name_stays_as_it_is(read):
    names = ["</script>", "a.b[0]", "Crohn's", "../x", "=1+1", "Age", "age", "index", "aux", "年龄", "عمر", "n" * 300]
    rows = [[*names, "y"]] + [[*(names[(i + j) % 3 + j % 9] for j in range(12)), i % 2] for i in range(12)]
    csv.writer(out := io.StringIO()).writerows(rows)
    dataset = read(out.getvalue(), data={"features": names})
    assert [feature.name for feature in dataset.features] == names
    assert set(dataset.features[0].levels) == set(names[:3])


@given(
    numbers=st.lists(st.floats(-1e12, 1e12) | st.none(), min_size=3, max_size=20),
    levels=st.permutations(["a, b", 'say "hi"', "x;z", "None", "é|è"]),
    separator=st.sampled_from(",;\t|"),
    comma=st.booleans(),
    line_end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    titles=st.integers(0, 2),
)
def test_what_is_written_is_read_back(read, decoded, numbers, levels, separator, comma, line_end, quoting, titles):
    numbers = [0.5, 1.5, 2.25, *numbers]
    texts = [levels[i % 3] for i in range(len(numbers))]
    spelled = ["" if v is None else repr(v).replace(".", "," if comma else ".") for v in numbers]
    rows = [["A title"]] * titles + [["v", "g", "y"], *zip(spelled, texts, [0, 1] * 20, strict=False)]
    csv.writer(out := io.StringIO(), delimiter=separator, lineterminator=line_end, quoting=quoting).writerows(rows)
    found = decoded(read(out.getvalue()))
    assert (found["v"], found["g"]) == (numbers, texts)


@given(st.text(alphabet='xy01,;."\t \n\r-e', max_size=60))
def test_any_text_is_read_or_refused_with_a_message(read, text):
    try:
        assert len(read("x,y\n1,0\n2,1\n" + text)) >= 2
    except InputError as error:
        assert "t.csv" in str(error) or '"y"' in str(error)
