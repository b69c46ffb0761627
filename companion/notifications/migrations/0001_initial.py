import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Outbox",
            fields=[
                ("name", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("due_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("urgent", models.BooleanField(default=False)),
                ("triggered_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("queued_until", models.DateTimeField(null=True)),
                ("holder", models.CharField(blank=True, max_length=32)),
                ("held_until", models.DateTimeField(null=True)),
                ("failures", models.PositiveIntegerField(default=0)),
                (
                    "memo",
                    models.JSONField(
                        default=dict, help_text="What spaces out retries and keeps an event from repeating."
                    ),
                ),
                ("attempted_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                ("dropped", models.PositiveBigIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=16)),
                ("title", models.TextField()),
                ("body", models.TextField()),
                (
                    "outbox",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="messages", to="notifications.outbox"
                    ),
                ),
            ],
        ),
    ]
