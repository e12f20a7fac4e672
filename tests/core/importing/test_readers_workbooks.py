"""Cell formats of XLSX workbooks."""

import zipfile

import pytest
from lab_files import import_lab_file


def write_xlsx(path, rows, is_1904):
    """Write a minimal workbook. A cell is text, or (number, style), where style 1 is a percentage and 2 a date."""
    namespace = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    relationships_uri = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def format_cell_xml(reference, value):
        if isinstance(value, str):
            return f'<c r="{reference}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{reference}" s="{value[1]}"><v>{value[0]}</v></c>'

    lines = (
        f'<row r="{row}">{"".join(format_cell_xml(f"{column}{row}", value) for column, value in cells.items())}</row>'
        for row, cells in rows.items()
    )
    with zipfile.ZipFile(path, "w") as workbook:
        workbook.writestr(
            "xl/workbook.xml",
            f'<workbook {namespace} xmlns:r="{relationships_uri}"><workbookPr date1904="{is_1904:d}"/>'
            '<sheets><sheet name="Results" r:id="a"/></sheets></workbook>',
        )
        workbook.writestr(
            "xl/_rels/workbook.xml.rels",
            f'<Relationships><Relationship Id="a" Type="{relationships_uri}/worksheet" Target="sheet.xml"/>'
            f'<Relationship Id="b" Type="{relationships_uri}/styles" Target="styles.xml"/></Relationships>',
        )
        styles = "".join(f'<xf numFmtId="{number}"/>' for number in (0, 10, 14))
        workbook.writestr("xl/styles.xml", f"<styleSheet {namespace}><cellXfs>{styles}</cellXfs></styleSheet>")
        workbook.writestr("xl/sheet.xml", f"<worksheet {namespace}><sheetData>{''.join(lines)}</sheetData></worksheet>")


@pytest.mark.parametrize(("is_1904", "serial_date"), [(False, 45000), (True, 43538)])
def test_xlsx_number_formats_are_applied_despite_distant_cell(tmp_path, is_1904, serial_date):
    rows = {
        1: dict(zip("ABCD", ["Sample", "Cu_ppm", "Fe", "Date"], strict=True)),
        2: dict(zip("ABCD", ["a1", (1.234, 0), (0.035, 1), (serial_date, 2)], strict=True)),
        3: dict(zip("ABCD", ["a2", "2,5", (0.0041, 1), (serial_date + 1, 2)], strict=True)),
        1048576: {"XFD": "x"},
    }
    write_xlsx(tmp_path / "lab.xlsx", rows, is_1904)
    frame = import_lab_file(tmp_path / "lab.xlsx").samples.frame
    assert frame[["Cu_ppm", "Fe_ppm", "Date"]].to_numpy().tolist() == [
        [1.234, 35000, "2023-03-15"],
        [2.5, 4100, "2023-03-16"],
    ]
