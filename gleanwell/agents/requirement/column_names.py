"""The name of the column that some words ask for."""

import re
import unicodedata


def column_name(words: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", words).casefold()).strip("_") or "value"
