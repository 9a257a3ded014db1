from django.urls import URLPattern, path

from processes.web import commands, downloads, environments, output

urlpatterns: list[URLPattern] = [
    path("downloads/", downloads.listing, name="downloads"),
    path("downloads/new/", downloads.add, name="download-add"),
    path("downloads/<int:pk>/", downloads.detail, name="download"),
    path("downloads/<int:pk>/remove/", downloads.remove, name="download-remove"),
    path("downloads/<int:pk>/<slug:verb>/", downloads.act, name="download-act"),
    path("commands/output/<int:pk>/", output.page, name="output"),
    path("commands/output/<int:pk>/download/", output.download, name="output-download"),
    *commands.urlpatterns,
    *environments.urlpatterns,
]
