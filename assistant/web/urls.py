from django.urls import path

from assistant.web.views import chat, composer, conversations, overview, pauses, profiles, runs, settings

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("chat/", chat.main, name="chat"),
    path("chat/new/", conversations.create, name="conversation-new"),
    path("chat/warm/", composer.warm, name="warm"),
    path("chat/<int:pk>/", chat.conversation, name="conversation"),
    path("chat/<int:pk>/send/", composer.send, name="conversation-send"),
    path("chat/<int:pk>/manage/", conversations.manage, name="conversation-manage"),
    path("chat/<int:pk>/rename/", conversations.rename, name="conversation-rename"),
    path("chat/<int:pk>/archive/", conversations.archive, name="conversation-archive"),
    path("chat/<int:pk>/delete/", conversations.delete, name="conversation-delete"),
    path("chat/<int:pk>/revoke/", conversations.revoke, name="conversation-revoke"),
    path("pauses/<int:pk>/answer/", pauses.answer, name="pause-answer"),
    path("pauses/<int:pk>/approve/", pauses.approve, name="pause-approve"),
    path("pauses/<int:pk>/deny/", pauses.deny, name="pause-deny"),
    path("runs/", runs.listing, name="runs"),
    path("runs/<int:pk>/", runs.record, name="run"),
    path("runs/<int:pk>/cancel/", runs.cancel, name="run-cancel"),
    path("runs/<int:pk>/retry/", runs.retry, name="run-retry"),
    path("settings/", settings.settings, name="settings"),
    path("settings/secrets/", settings.save_secret, name="secret-save"),
    path("settings/secrets/<int:pk>/remove/", settings.remove_secret, name="secret-remove"),
    path("settings/profiles/new/", profiles.edit, name="profile-new"),
    path("settings/profiles/<int:pk>/", profiles.edit, name="profile-edit"),
    path("settings/profiles/<int:pk>/test/", profiles.test, name="profile-test"),
    path("settings/profiles/<int:pk>/default/", profiles.make_default, name="profile-default"),
    path("settings/profiles/<int:pk>/remove/", profiles.remove, name="profile-remove"),
]
