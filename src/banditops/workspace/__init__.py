"""A workspace on disk: its settings, its warehouse and the reports that it publishes."""
