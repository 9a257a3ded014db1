"""Exits 0 if an address answers with success. It is a script of its own, which a keeper runs."""

import string
import sys
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

TIMEOUT_SECONDS = 20


def ask(url: str) -> tuple[bool, str]:
    try:
        parts = urlsplit(url)
        path, query = (quote(text, safe=string.punctuation) for text in (parts.path, parts.query))
        host = parts.netloc.encode("idna").decode()
        address = parts._replace(netloc=host, path=path, query=query, fragment="").geturl()
        request = Request(address, headers={"User-Agent": "Nightdesk"})
        with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            moved = f", from {response.url[:200]}" if response.url != address else ""
            return True, f"answered {response.status}{moved}"
    except HTTPError as error:
        return False, f"answered {error.code} {error.reason[:60]}".strip()
    except (OSError, ValueError) as error:
        cause = getattr(error, "reason", error)
        return False, f"gave no answer: {getattr(cause, 'strerror', None) or cause}"
    except HTTPException:
        return False, "gave an answer that was not HTTP"


if __name__ == "__main__":
    passed, words = ask(sys.argv[1])
    print(f"{sys.argv[1]} {words}.")
    sys.exit(not passed)
