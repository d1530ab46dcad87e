"""PDFs, workbooks and CSV files, read into tables, text and labelled values."""
