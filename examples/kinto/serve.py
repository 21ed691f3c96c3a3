"""Run Kinto in memory at $KINTO_URL, until it is stopped. Any user name and password make an account."""

import os
from urllib.parse import urlsplit

import kinto
import waitress

SETTINGS = {
    "kinto.storage_backend": "kinto.core.storage.memory",
    "kinto.cache_backend": "kinto.core.cache.memory",
    "kinto.permission_backend": "kinto.core.permission.memory",
    "kinto.includes": "kinto.plugins.flush",
    "kinto.userid_hmac_secret": "only-for-the-tutorial",
    "multiauth.policies": "basicauth",
}

waitress.serve(kinto.main({}, **SETTINGS), host="127.0.0.1", port=urlsplit(os.environ["KINTO_URL"]).port)
