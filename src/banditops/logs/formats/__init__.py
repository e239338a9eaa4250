"""One reader for each kind of file. Each defines the view `raw`; `logs.files` picks among them."""
