"""Finding credentials and declared secrets in recordings, and taking them out."""
