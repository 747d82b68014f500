"""What CSV output must know about the programs that open it."""

# A spreadsheet would run text that starts like this, and shows it after an apostrophe.
FORMULA_START = r"^[=+\-@\t\r]"
