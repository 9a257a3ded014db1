from django.urls import path

from assistant.web import news
from assistant.web.views import delivery

urlpatterns = [
    path("", delivery.page, name="delivery"),
    path("destinations/", delivery.add, name="destination-add"),
    path("destinations/<int:pk>/test/", delivery.test, name="destination-test"),
    path("destinations/<int:pk>/retry/", delivery.retry, name="destination-retry"),
    path("destinations/<int:pk>/dismiss/", delivery.dismiss, name="destination-dismiss"),
    path("destinations/<int:pk>/remove/", delivery.remove, name="destination-remove"),
    path("quiet/", delivery.save_quiet, name="quiet-save"),
    path("heartbeat/", delivery.save_monitor, name="monitor-save"),
    path("heartbeat/remove/", delivery.remove_monitor, name="monitor-remove"),
    path("telegram/", delivery.connect, name="telegram-connect"),
    path("telegram/pair/", delivery.pair, name="telegram-pair"),
    path("since/<int:pk>/", news.since, name="news"),
]
