from processes import download_admin, environment_admin  # noqa: F401
