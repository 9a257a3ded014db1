from django.urls import path

from processes.web import commands, downloads, environments, output

urlpatterns = [
    path("downloads/", downloads.listing, name="downloads"),
    path("downloads/new/", downloads.add, name="download-add"),
    path("downloads/<int:pk>/", downloads.detail, name="download"),
    path("downloads/<int:pk>/remove/", downloads.remove, name="download-remove"),
    path("downloads/<int:pk>/<slug:verb>/", downloads.act, name="download-act"),
    path("commands/output/<int:pk>/", output.page, name="output"),
    path("commands/output/<int:pk>/download/", output.download, name="output-download"),
    path("commands/", commands.listing, name="commands"),
    path("commands/new/", commands.edit, name="command-new"),
    path("commands/<int:pk>/", commands.detail, name="command"),
    path("commands/<int:pk>/edit/", commands.edit, name="command-edit"),
    path("commands/<int:pk>/stop/", commands.stop, name="command-stop"),
    path("commands/<int:pk>/restart/", commands.restart, name="command-restart"),
    path("commands/<int:pk>/remove/", commands.remove, name="command-remove"),
    path("ports/", commands.port_listing, name="ports"),
    path("environments/", environments.listing, name="environments"),
    path("environments/new/", environments.edit, name="environment-new"),
    path("environments/<int:pk>/", environments.detail, name="environment"),
    path("environments/<int:pk>/edit/", environments.edit, name="environment-edit"),
    path("environments/<int:pk>/enable/", environments.enable, name="environment-enable"),
    path(
        "environments/<int:pk>/disable/", environments.close, {"deleting": False}, name="environment-disable"
    ),
    path("environments/<int:pk>/delete/", environments.close, {"deleting": True}, name="environment-delete"),
]
