"""One function for each job. What `truetwin` itself exports is public; the rest may change."""
