"""CSV keeps text as text in a spreadsheet, and a program can get every text back."""

import csv
import io
import re
import shutil
import subprocess
from datetime import UTC

import openpyxl
import pytest

from taskwarden.model.spreadsheets import csv_chunks
from tests.fixtures.machine import not_tested

VALUES = [
    "110101199003074477", "123456789012", "007", "1.10", "1,000", "1e5", "0503E000", "1E+5", "50%", "(5)", "$5", " 12",
    "1 1/2", "１２３", "2026-001", "1/2", "2026-01-02", "2026-01-02T03:04:05", "12:30", "5 PM", "MAR1", "Mar 3",
    "3月5日", "TRUE", "#N/A",
]  # fmt: skip
FORMULAS = ["=1+1", " @SUM(A1)", "+8613800000000", "-5", "\t=1", "'quoted", "=1\t", "＝1"]
WITHIN = {"x;=1+1;": "x;'=1+1;", "x\n=1": "x\n'=1", "x;'y": "x;''y", "x;y": "x;y"}
PLAIN = [
    "", "0", "2505", "u1001", "报销-001", "May", "#clerk#north", "claim-007", "12345678-1e34-4123-a123-123456789012",
    "2026-01-02 03:04:05+08:00", "2026-01-02 03:04:05-05:00",
]  # fmt: skip
TEXTS = [*VALUES, *FORMULAS, *WITHIN, *PLAIN, "tab\t"]


async def exported(values):
    async def pages():
        yield [[number, value] for number, value in enumerate(values)]

    return b"".join([chunk async for chunk in csv_chunks(["number", "value"], pages(), UTC)])


async def cells(values):
    return [row["value"] for row in csv.DictReader(io.StringIO((await exported(values)).decode("utf-8-sig")))]


async def test_only_what_a_spreadsheet_would_change_is_marked():
    assert await cells(VALUES) == [f"{text}\t" for text in VALUES]
    assert all(cell.startswith("'") for cell in await cells(FORMULAS))
    assert await cells(WITHIN) == list(WITHIN.values())
    assert await cells(PLAIN) == PLAIN
    assert await cells([-5, 1.5, 110101199003074477]) == ["-5", "1.5", "110101199003074477\t"]


async def test_a_program_gets_every_text_back():
    assert [re.sub(r"(^|[;\n])'", r"\1", cell).removesuffix("\t") for cell in await cells(TEXTS)] == TEXTS


@pytest.fixture
def in_libreoffice(tmp_path):
    if not shutil.which("soffice"):
        not_tested("LibreOffice is not installed")

    def read(content):
        (tmp_path / "list.csv").write_bytes(content)
        guessing = "--infilter=CSV:44,34,76,1,,1033,false,true"  # at dates and the like, as Excel does
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", guessing, "--convert-to", "xlsx", "list.csv"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=120)
        return list(openpyxl.load_workbook(tmp_path / "list.xlsx").active.iter_rows(min_row=2))

    return read


async def test_a_real_spreadsheet_keeps_the_text(in_libreoffice):
    texts = [*VALUES, *FORMULAS]
    rows = in_libreoffice(await exported(texts))
    assert {(number.data_type, value.data_type) for number, value in rows} == {("n", "s")}
    assert [value.value.removeprefix("'").removesuffix("\t") for _, value in rows] == texts
