"""The learned ranker: which candidate is each field, which records are meant, and how sure the whole job is."""
