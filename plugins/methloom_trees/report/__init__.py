"""The report of `methloom tree`."""
