"""The ASGI application. `server.run` loads it, after Django is set up."""

from channels.routing import ProtocolTypeRouter
from channels.sessions import CookieMiddleware
from django.core.handlers.asgi import ASGIHandler
from django.urls import get_resolver

from assistant.site import bodies
from assistant.web.consumer import PageConsumer

# Importing the views registers the live pages, and after a restart a socket is the first to ask for one.
get_resolver().check()

application = ProtocolTypeRouter(
    {"http": bodies.capped(ASGIHandler()), "websocket": CookieMiddleware(PageConsumer.as_asgi())}
)
