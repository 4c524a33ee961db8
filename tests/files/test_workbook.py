import datetime
import zipfile

import numpy as np
import openpyxl
import pytest
from support import assert_close

import jostle


@pytest.fixture
def book(tmp_path):
    def book(*rows, before=None):
        made = openpyxl.Workbook()
        if before:
            made.active.append(before)
        sheet = made.create_sheet("Bodies") if before else made.active
        for row in rows:
            sheet.append(row)
        made.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return book


def test_a_sheet_as_a_person_lays_it_out(book):
    path = book(
        [None, "My planets"],
        [],
        [None, " X [AU]", "Y (au)", "Mass (kg)", "Fixed", "NAME"],
        [None, 0, 0, 2e30, True, "Sun"],
        [],
        [None, 1.234, "0,5", " 6E24 ", False, 2024],
    )
    sim = jostle.load(path)
    assert_close(sim.position[1] / 1.495978707e11, [1.234, 0.5], rtol=1e-12)
    assert (sim.mass[1], sim.fixed.tolist(), sim.name[1]) == (6e24, [True, False], "2024")


def test_the_table_may_be_on_a_later_sheet(book):
    with pytest.warns(UserWarning, match="sheet 'Bodies'"):
        assert (
            jostle.load(book(["x", "temperature"], [0, 1], [1, 3], before=["Notes"])).kind == "heat"
        )


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        (None, "Row 2, column y is empty"),
        ("=A2+1", "Row 2, column y is empty"),  # never worked out by a spreadsheet
        ("#DIV/0!", "'#DIV/0!' in row 2, column y"),
        (datetime.date(2024, 5, 1), "2024-05-01.* in row 2, column y"),
    ],
)
def test_a_bad_cell_is_named(book, cell, words):
    with pytest.raises(jostle.InputError, match=words):
        jostle.load(book(["x", "y"], [1, cell]))


def test_names_stay_text(tmp_path):
    names = ["=1+1", "<b>", "'=A1", "#N/A", "007"]
    jostle.NBody(np.arange(10).reshape(5, 2), name=names).save(tmp_path / "out.xlsx")
    cells = [row[-1] for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in names]
    assert jostle.load(tmp_path / "out.xlsx").name.tolist() == names


def test_damage_and_other_kinds_of_file(book, tmp_path):
    whole = book(["x", "y"], [1, 2]).read_bytes()
    jostle.Heat(0).save(tmp_path / "state.npz")
    for content in (whole[: len(whole) // 2], b"x,y\n1,2\n", (tmp_path / "state.npz").read_bytes()):
        (tmp_path / "bad.xlsx").write_bytes(content)
        with pytest.raises(jostle.InputError, match=r"not a whole \.xlsx"):
            jostle.load(tmp_path / "bad.xlsx")


def test_the_size_is_limited_unpacked_and_packed(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.filelist[0].file_size = 3 * 10**9
    with pytest.raises(jostle.InputError, match=r"Unpacked, it is 3,000 MB.* up to 1,000 MB"):
        jostle.load(tmp_path / "bomb.xlsx")
    with (tmp_path / "vast.toml").open("wb") as file:
        file.truncate(60_000_000)
    with pytest.raises(jostle.InputError, match="up to 50 MB"):
        jostle.load(tmp_path / "vast.toml")
