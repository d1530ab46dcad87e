"""The evidence that needs no key: descriptions and labels read with a built-in English and Chinese vocabulary."""
