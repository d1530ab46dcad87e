"""A run from its start to its delivery, and looking into its rows. None of it uses a model."""
