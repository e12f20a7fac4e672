"""Import of lab files: a reader returns a raw sheet, layout parsing a table, and the column plan the clean samples."""
