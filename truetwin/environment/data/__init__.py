"""An episode's data as seen from outside the application: plain values, edits, seeds, changes and snapshots."""
