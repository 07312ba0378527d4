"""Opening a user's file, and splitting it into cells."""
