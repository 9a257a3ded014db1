from importlib import import_module

from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.urls import include, path

from assistant.site import links, views

admin.autodiscover()
import_module("assistant.queue_admin")  # Last, since it replaces what django-q2 registers.
admin.site.unregister([Group, User])  # There is one owner.

handler500 = views.fault
urlpatterns = [
    path("healthz", views.health, name="health"),
    path("sign-in/", views.sign_in, name="sign-in"),
    path(f"{links.PREFIX}<str:token>/", views.open_link),
    path("sign-out/", views.sign_out, name="sign-out"),
    path("settings/password/", views.password, name="password"),
    # These come before the admin's own, so that there is one way in and out.
    path("admin/login/", views.admin_sign_in),
    path("admin/logout/", views.sign_out),
    path("admin/password_change/", views.password),
    path("admin/", admin.site.urls),
    path("", include("assistant.web.urls")),
    path("", include("scheduler.web.urls")),
    path("", include("processes.web.urls")),
]
