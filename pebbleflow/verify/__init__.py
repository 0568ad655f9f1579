"""The proof that a pebble gives its workbook's values."""
