"""Schema, transformations and report views, as Jinja templates that `banditops.database` renders."""
