import uuid

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.db import migrations, models

import assistant.models.site


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("assistant", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Launch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("argv", models.JSONField()),
                ("machine", models.CharField(default=assistant.models.site.this_machine, max_length=63)),
                ("workdir", models.TextField()),
                ("env", models.JSONField(blank=True, default=dict)),
                ("secrets", models.JSONField(blank=True, default=list)),
                ("environment_fields", models.JSONField(blank=True, default=dict)),
                ("port", models.PositiveIntegerField(blank=True, null=True)),
                ("output_cap", models.PositiveBigIntegerField(default=10000000)),
                ("grace", models.FloatField(default=5.0)),
                ("token", models.UUIDField(default=uuid.uuid4, editable=False)),
                ("timeout", models.FloatField(blank=True, null=True)),
                ("dies_with_parent", models.BooleanField(default=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("stopped", "Stopped"),
                            ("lost", "Lost"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=12,
                    ),
                ),
                ("stop_asked", models.BooleanField(default=False)),
                ("taken", models.BooleanField(default=False)),
                ("pid", models.PositiveIntegerField(blank=True, null=True)),
                ("identity", models.CharField(blank=True, max_length=80)),
                ("keeper_pid", models.PositiveIntegerField(blank=True, null=True)),
                ("exit_code", models.IntegerField(blank=True, null=True)),
                ("timed_out", models.BooleanField(default=False)),
                ("forced", models.BooleanField(default=False)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "verbose_name_plural": "launches",
            },
        ),
        migrations.CreateModel(
            name="Command",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("argv", models.JSONField()),
                ("machine", models.CharField(default=assistant.models.site.this_machine, max_length=63)),
                ("workdir", models.TextField()),
                ("env", models.JSONField(blank=True, default=dict)),
                ("secrets", models.JSONField(blank=True, default=list)),
                ("environment_fields", models.JSONField(blank=True, default=dict)),
                ("port", models.PositiveIntegerField(blank=True, null=True)),
                ("output_cap", models.PositiveBigIntegerField(default=10000000)),
                ("grace", models.FloatField(default=5.0)),
                ("name", models.CharField(max_length=64)),
                ("health_url", models.TextField(blank=True)),
                ("health_command", models.TextField(blank=True)),
                (
                    "max_restarts",
                    models.PositiveIntegerField(
                        default=0, validators=[django.core.validators.MaxValueValidator(1000)]
                    ),
                ),
                ("autostart", models.BooleanField(default=False, verbose_name="start with Nightdesk")),
                ("started_by", models.CharField(blank=True, max_length=300)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("starting", "Starting"),
                            ("running", "Running"),
                            ("stopping", "Stopping"),
                            ("restarting", "Restarting"),
                            ("stopped", "Stopped"),
                            ("exited", "Exited"),
                            ("failed", "Failed"),
                            ("lost", "Lost"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=12,
                    ),
                ),
                ("detail", models.TextField(blank=True)),
                ("seen_ports", models.JSONField(blank=True, default=list)),
                ("restarts", models.PositiveIntegerField(default=0)),
                ("restart_at", models.DateTimeField(blank=True, null=True)),
                ("healthy", models.BooleanField(blank=True, null=True)),
                ("health_detail", models.TextField(blank=True)),
                ("probed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "conversation",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="assistant.conversation",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="background_commands",
                        to="assistant.run",
                    ),
                ),
            ],
            options={
                "verbose_name": "background command",
                "ordering": [django.db.models.functions.text.Lower("name")],
            },
        ),
        migrations.CreateModel(
            name="Port",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("processes.command",),
        ),
        migrations.CreateModel(
            name="Download",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", models.TextField(verbose_name="URL")),
                ("machine", models.CharField(default=assistant.models.site.this_machine, max_length=63)),
                ("folder", models.TextField()),
                ("name", models.TextField(blank=True)),
                ("sha256", models.CharField(blank=True, max_length=64, verbose_name="expected SHA-256")),
                ("header", models.TextField(blank=True)),
                ("replace", models.BooleanField(default=False)),
                ("by_assistant", models.BooleanField(default=False)),
                ("background", models.BooleanField(default=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("paused", "Paused"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=12,
                    ),
                ),
                ("claims", models.PositiveIntegerField(default=0)),
                ("token", models.UUIDField(default=uuid.uuid4)),
                ("validator", models.TextField(blank=True)),
                ("size", models.PositiveBigIntegerField(null=True)),
                ("received", models.PositiveBigIntegerField(default=0)),
                ("furthest", models.PositiveBigIntegerField(default=0)),
                ("speed", models.PositiveBigIntegerField(default=0)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("retry_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                ("end_declared", models.BooleanField(default=True)),
                ("digest", models.CharField(blank=True, max_length=64, verbose_name="SHA-256")),
                ("stamp", models.CharField(blank=True, max_length=48)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                ("verified_at", models.DateTimeField(null=True)),
                (
                    "call",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="assistant.call",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="assistant.heartbeat",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="downloads",
                        to="assistant.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Environment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                (
                    "kind",
                    models.CharField(
                        choices=[("sandbox", "Sandbox"), ("proot", "PRoot"), ("host", "Host")],
                        default="sandbox",
                        max_length=12,
                    ),
                ),
                ("folders", models.JSONField(blank=True, default=list, verbose_name="writable folders")),
                (
                    "read_only_folders",
                    models.JSONField(blank=True, default=list, verbose_name="read-only folders"),
                ),
                ("network", models.BooleanField(default=False)),
                ("root", models.TextField(blank=True, verbose_name="root folder")),
                ("enabled", models.BooleanField(default=True)),
            ],
            options={
                "ordering": [django.db.models.functions.text.Lower("name")],
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("name"),
                        name="one_environment_per_name",
                        violation_error_message="An environment with that name exists already.",
                    )
                ],
            },
        ),
        migrations.AddField(
            model_name="command",
            name="environment",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                to="processes.environment",
            ),
        ),
        migrations.CreateModel(
            name="Excerpt",
            fields=[
                (
                    "launch",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="processes.launch",
                    ),
                ),
                ("data", models.BinaryField()),
                ("size", models.PositiveBigIntegerField()),
                ("cut", models.PositiveBigIntegerField()),
                ("written_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="launch",
            name="command",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="launches",
                to="processes.command",
            ),
        ),
        migrations.AddField(
            model_name="launch",
            name="environment",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                to="processes.environment",
            ),
        ),
        migrations.AddField(
            model_name="launch",
            name="run",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="launches",
                to="assistant.run",
            ),
        ),
        migrations.AddField(
            model_name="command",
            name="launch",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="processes.launch",
            ),
        ),
        migrations.AddConstraint(
            model_name="command",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"), name="one_command_name"
            ),
        ),
    ]
