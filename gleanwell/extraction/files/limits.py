"""How much of a file is read before it is refused. Each limit is well above what people publish."""

# A sheet of a million rows and ten columns is about 400 MB of XML.
WORKBOOK_BYTES = 512 * 2**20
# Cells are held in memory, and the reader allocates the whole rectangle up to the furthest one.
SHEET_CELLS = 5_000_000
# At about twenty pages a second, this is under two minutes.
PDF_PAGES = 2000
# A page with more drawn objects than this is a map or a chart, and its lines are not a table's.
PAGE_OBJECTS = 30_000
# What a zip file may hold, unpacked. All of it is read into memory.
ZIP_BYTES = 100 * 2**20
ZIP_FILES = 500
