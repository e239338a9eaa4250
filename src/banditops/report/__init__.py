"""The reports for people: sentences, charts and the page. All are made of the report tables alone."""
