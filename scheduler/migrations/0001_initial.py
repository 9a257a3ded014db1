import datetime
from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("assistant", "0001_initial"),
        ("processes", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="SeenZone",
            fields=[
                (
                    "source",
                    models.CharField(
                        choices=[("machine", "Machine"), ("browser", "Browser")],
                        max_length=8,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("zone", models.CharField(max_length=64)),
                ("previous", models.CharField(blank=True, max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Plan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("environment", models.CharField(blank=True, max_length=64)),
                ("env", models.JSONField(blank=True, default=dict, verbose_name="variables")),
                (
                    "gate",
                    models.TextField(
                        blank=True,
                        validators=[django.core.validators.MaxLengthValidator(20000)],
                        verbose_name="gate command",
                    ),
                ),
                ("expect_file", models.CharField(blank=True, max_length=1000, verbose_name="expected file")),
                (
                    "check_command",
                    models.TextField(
                        blank=True, validators=[django.core.validators.MaxLengthValidator(20000)]
                    ),
                ),
                (
                    "expect_url",
                    models.CharField(blank=True, max_length=2000, verbose_name="expected address"),
                ),
                ("file_before", models.CharField(blank=True, max_length=80)),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="plan", to="assistant.run"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Snooze",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("until", models.DateTimeField(null=True)),
                ("pending", models.BooleanField(db_index=True)),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="snooze", to="assistant.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("environment", models.CharField(blank=True, max_length=64)),
                ("env", models.JSONField(blank=True, default=dict, verbose_name="variables")),
                (
                    "gate",
                    models.TextField(
                        blank=True,
                        validators=[django.core.validators.MaxLengthValidator(20000)],
                        verbose_name="gate command",
                    ),
                ),
                ("expect_file", models.CharField(blank=True, max_length=1000, verbose_name="expected file")),
                (
                    "check_command",
                    models.TextField(
                        blank=True, validators=[django.core.validators.MaxLengthValidator(20000)]
                    ),
                ),
                (
                    "expect_url",
                    models.CharField(blank=True, max_length=2000, verbose_name="expected address"),
                ),
                ("title", models.CharField(max_length=200)),
                (
                    "action",
                    models.CharField(
                        choices=[("remind", "Reminder"), ("assistant", "Assistant"), ("command", "Command")],
                        max_length=12,
                    ),
                ),
                ("text", models.TextField(validators=[django.core.validators.MaxLengthValidator(20000)])),
                ("schedule", models.JSONField(editable=False)),
                ("follows_machine_zone", models.BooleanField(default=False)),
                (
                    "skip_if_late",
                    models.DurationField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(
                                datetime.timedelta(seconds=1), "Choose a time from 1 second to a year."
                            ),
                            django.core.validators.MaxValueValidator(
                                datetime.timedelta(days=365), "Choose a time from 1 second to a year."
                            ),
                        ],
                    ),
                ),
                ("needs_network", models.BooleanField(default=False)),
                ("needs_power", models.BooleanField(default=False)),
                (
                    "notify",
                    models.CharField(
                        choices=[
                            ("always", "Always"),
                            ("report", "When there is something to report"),
                            ("failure", "Only on failure"),
                        ],
                        default="report",
                        max_length=8,
                    ),
                ),
                ("profile", models.CharField(blank=True, max_length=64)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("machine", models.CharField(blank=True, max_length=63)),
                ("workdir", models.CharField(blank=True, max_length=1000, verbose_name="working directory")),
                ("shared_context", models.BooleanField(default=False)),
                (
                    "pause_expiry",
                    models.DurationField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(
                                datetime.timedelta(seconds=1), "Choose a time from 1 second to a year."
                            ),
                            django.core.validators.MaxValueValidator(
                                datetime.timedelta(days=365), "Choose a time from 1 second to a year."
                            ),
                        ],
                    ),
                ),
                (
                    "max_steps",
                    models.PositiveIntegerField(
                        default=40,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                    ),
                ),
                (
                    "max_time",
                    models.DurationField(
                        default=datetime.timedelta(seconds=1800),
                        validators=[
                            django.core.validators.MinValueValidator(
                                datetime.timedelta(seconds=1), "Choose a time from 1 second to a day."
                            ),
                            django.core.validators.MaxValueValidator(
                                datetime.timedelta(days=1), "Choose a time from 1 second to a day."
                            ),
                        ],
                    ),
                ),
                (
                    "max_tokens",
                    models.PositiveIntegerField(
                        default=1000000, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                (
                    "daily_tokens",
                    models.PositiveIntegerField(
                        default=10000000, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                (
                    "daily_cost",
                    models.DecimalField(
                        decimal_places=2,
                        default=Decimal("20"),
                        max_digits=9,
                        validators=[django.core.validators.MinValueValidator(Decimal("0.01"))],
                    ),
                ),
                ("disabled", models.BooleanField(default=False, editable=False)),
                ("next_run_at", models.DateTimeField(db_index=True, editable=False, null=True)),
                (
                    "planned_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now, editable=False),
                ),
                ("streak", models.PositiveIntegerField(default=0, editable=False)),
                ("announced", models.CharField(blank=True, editable=False, max_length=12)),
                ("problem", models.TextField(blank=True, editable=False)),
                ("origin", models.CharField(blank=True, editable=False, max_length=300)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "origin_run",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="tasks_made",
                        to="assistant.run",
                    ),
                ),
                (
                    "scope",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="task",
                        to="assistant.conversation",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Stage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("gate", "Gate command"),
                            ("command", "Command"),
                            ("file", "Expected file"),
                            ("check", "Check command"),
                            ("url", "Expected address"),
                        ],
                        max_length=8,
                    ),
                ),
                ("attempt", models.PositiveSmallIntegerField(default=1)),
                ("passed", models.BooleanField(null=True)),
                ("exit_code", models.IntegerField(null=True)),
                ("evidence", models.TextField(blank=True)),
                (
                    "launch",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="stage",
                        to="processes.launch",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stages",
                        to="assistant.run",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("run", "role", "attempt"), name="each_stage_once")
                ],
            },
        ),
    ]
