"""The models that cross folder borders, and the JSON Schema made from them."""
