"""The files in which mitmproxy and Fiddler keep messages as bytes."""
