from django.db import migrations, models

import django_jobflow.db.storage
import django_jobflow.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("node_id", models.UUIDField(db_index=True)),
                ("number", models.IntegerField()),
                ("error", models.TextField()),
                ("worker", models.CharField(max_length=100, null=True)),
                ("started_at", django_jobflow.models.fields.MomentField(null=True)),
                ("finished_at", django_jobflow.models.fields.MomentField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("node_id", models.UUIDField(primary_key=True, serialize=False)),
                ("args", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("worker_id", models.UUIDField()),
                ("jobs", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Lock",
            fields=[
                (
                    "name",
                    django_jobflow.models.fields.KeyField(
                        max_length=64, primary_key=True, serialize=False
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PausedQueue",
            fields=[
                (
                    "name",
                    django_jobflow.models.fields.KeyField(
                        max_length=100, primary_key=True, serialize=False
                    ),
                ),
                ("paused_at", django_jobflow.models.fields.MomentField()),
            ],
            options={
                "permissions": [("pause_queue", "Can pause and resume queues")],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "name",
                    django_jobflow.models.fields.KeyField(
                        max_length=200, primary_key=True, serialize=False
                    ),
                ),
                ("rule", models.CharField(max_length=300)),
                ("confirmed_at", django_jobflow.models.fields.MomentField(default=0)),
                ("paused", models.BooleanField(default=False)),
                ("next_at", django_jobflow.models.fields.MomentField()),
                ("last_at", django_jobflow.models.fields.MomentField(null=True)),
                ("last_run_id", models.UUIDField(null=True)),
            ],
            options={
                "permissions": [
                    ("pause_schedule", "Can pause and resume schedule"),
                    ("run_now_schedule", "Can run schedule now"),
                ],
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", django_jobflow.models.fields.MomentField(db_index=True)),
                ("queue", django_jobflow.models.fields.KeyField(max_length=100)),
                ("succeeded", models.IntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="UniqueKey",
            fields=[
                (
                    "digest",
                    django_jobflow.models.fields.KeyField(
                        max_length=64, primary_key=True, serialize=False
                    ),
                ),
                ("node_id", models.UUIDField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("host", models.CharField(max_length=255)),
                ("pid", models.IntegerField()),
                ("queues", models.TextField(default="")),
                ("processes", models.IntegerField(default=1)),
                ("threads", models.IntegerField(default=1)),
                ("serves_queues", models.BooleanField(default=True)),
                ("run_id", models.UUIDField(null=True)),
                ("lease", models.FloatField()),
                ("started_at", django_jobflow.models.fields.MomentField()),
                ("beat_at", django_jobflow.models.fields.MomentField()),
            ],
            options={
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Node",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("kind", models.CharField(db_default="job", max_length=8)),
                ("role", models.CharField(db_default="step", max_length=8)),
                ("name", models.CharField(db_default="", max_length=200)),
                ("root_id", models.UUIDField(null=True)),
                ("parent_id", models.UUIDField(null=True)),
                ("next_id", models.UUIDField(null=True)),
                ("position", models.IntegerField(db_default=0)),
                ("depth", models.IntegerField(db_default=0)),
                (
                    "queue",
                    django_jobflow.models.fields.KeyField(db_default="default", max_length=100),
                ),
                ("priority", models.IntegerField(db_default=0)),
                ("weight", models.IntegerField(db_default=1000)),
                ("flags", models.IntegerField(db_default=0)),
                ("spec", models.TextField(null=True)),
                ("owner_key", models.CharField(max_length=255, null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "waiting"),
                            ("running", "running"),
                            ("succeeded", "succeeded"),
                            ("failed", "failed"),
                            ("cancelled", "cancelled"),
                            ("expired", "expired"),
                            ("skipped", "skipped"),
                        ],
                        db_default="waiting",
                        max_length=10,
                    ),
                ),
                ("tries", models.IntegerField(db_default=0)),
                ("failed_tries", models.IntegerField(db_default=0)),
                ("losses", models.SmallIntegerField(db_default=0)),
                ("stop", models.SmallIntegerField(db_default=0)),
                ("halt", models.CharField(max_length=10, null=True)),
                ("pending", models.IntegerField(db_default=0)),
                ("counts", models.TextField(null=True)),
                ("report", models.TextField(null=True)),
                ("cause_id", models.UUIDField(null=True)),
                ("worker", models.CharField(max_length=100, null=True)),
                ("version", models.IntegerField(db_default=1)),
                ("args", models.TextField(null=True)),
                ("result", models.TextField(null=True)),
                ("error", models.TextField(null=True)),
                ("error_type", models.CharField(max_length=100, null=True)),
                ("created_at", django_jobflow.models.fields.MomentField()),
                ("due_at", django_jobflow.models.fields.MomentField(null=True)),
                ("started_at", django_jobflow.models.fields.MomentField(null=True)),
                ("finished_at", django_jobflow.models.fields.MomentField(null=True)),
                ("failed_at", django_jobflow.models.fields.MomentField(null=True)),
                ("updated_at", django_jobflow.models.fields.MomentField(null=True)),
            ],
            options={
                "verbose_name": "run",
                "permissions": [
                    ("cancel_node", "Can cancel run"),
                    ("force_stop_node", "Can force a run to stop"),
                    ("retry_node", "Can retry run"),
                    ("run_now_node", "Can start a delayed run now"),
                ],
                "default_permissions": ("view", "delete"),
                "indexes": [
                    models.Index(fields=["created_at"], name="jobflow_node_created"),
                    django_jobflow.models.fields.SparseIndex(
                        fields=["parent_id", "position"], name="jobflow_node_children"
                    ),
                    django_jobflow.models.fields.SparseIndex(
                        fields=["owner_key", "created_at", "id"], name="jobflow_node_owner"
                    ),
                    django_jobflow.models.fields.SparseIndex(
                        fields=["failed_at"], name="jobflow_node_failed"
                    ),
                    django_jobflow.models.fields.NonJobIndex(
                        fields=["created_at"], name="jobflow_node_non_jobs"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[],
            options={
                "verbose_name_plural": "batches",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("django_jobflow.node",),
        ),
        migrations.CreateModel(
            name="Chain",
            fields=[],
            options={
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("django_jobflow.node",),
        ),
        migrations.CreateModel(
            name="Job",
            fields=[],
            options={
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("django_jobflow.node",),
        ),
        migrations.CreateModel(
            name="Pipeline",
            fields=[],
            options={
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("django_jobflow.node",),
        ),
        migrations.CreateModel(
            name="Watch",
            fields=[],
            options={
                "verbose_name_plural": "watches",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("django_jobflow.node",),
        ),
        migrations.CreateModel(
            name="Slot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("gate", django_jobflow.models.fields.KeyField(db_index=True, max_length=64)),
                ("node_id", models.UUIDField(null=True)),
                ("free_at", django_jobflow.models.fields.MomentField(null=True)),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    django_jobflow.models.fields.SparseIndex(
                        fields=["node_id"], name="jobflow_slot_node"
                    ),
                    django_jobflow.models.fields.SparseIndex(
                        fields=["free_at"], name="jobflow_slot_free"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                ("node_id", models.UUIDField(primary_key=True, serialize=False)),
                ("lane", django_jobflow.models.fields.KeyField(max_length=110)),
                ("queue", django_jobflow.models.fields.KeyField(max_length=100)),
                ("rank", models.IntegerField()),
                ("due_at", django_jobflow.models.fields.MomentField()),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["lane", "rank", "due_at"], name="jobflow_ticket_order")
                ],
            },
        ),
        migrations.RunPython(
            django_jobflow.db.storage.tune,
            migrations.RunPython.noop,
            atomic=False,
            hints={"model_name": "node"},
        ),
    ]
