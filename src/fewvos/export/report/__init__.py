"""The report of events: a self-contained page, and the same rows as CSV."""
