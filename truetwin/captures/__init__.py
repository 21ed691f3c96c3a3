"""From files to exchanges, one module for each format."""
