"""The gate: rules that judge a run, who is to blame for what they find, and the report."""
