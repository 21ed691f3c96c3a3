"""The certificates that an https origin is checked against."""

import ssl

import httpx

from truetwin.errors import InputError


def tls_context(origin: str) -> ssl.SSLContext:
    """Honours SSL_CERT_FILE and SSL_CERT_DIR, and nothing that the environment says of proxies."""
    if not origin.startswith("https:"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used, so no certificate is read.
    try:
        return httpx.create_ssl_context()
    except OSError:
        raise InputError("SSL_CERT_FILE names no readable file of PEM certificates. Check it, or unset it.") from None


def remedy_for(cause: object) -> str | None:
    """What to do about a failed connection, if the certificate was the cause."""
    untrusted = "CERTIFICATE_VERIFY_FAILED" in str(cause)
    return "Check the URL's host, or name its CA's certificate in SSL_CERT_FILE." if untrusted else None
