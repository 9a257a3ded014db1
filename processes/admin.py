from processes import command_admin, download_admin, environment_admin  # noqa: F401
