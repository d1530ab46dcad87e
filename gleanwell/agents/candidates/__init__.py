"""Plain code that proposes candidates for the slots of a config, from the pages that the probe saw."""
