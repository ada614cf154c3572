"""From a table that a spreadsheet saved to a problem folder: reading it, typing its columns, and splitting its rows."""
