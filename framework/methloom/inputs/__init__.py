"""Reading users' files. Inside, coordinates are 0-based and half-open, and names are exact text."""
