import django.utils.timezone
from django.db import migrations, models

import companion.access.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.SlugField(db_index=False, help_text="Events and the audit log show it as token:NAME.")),
                ("project", models.CharField(max_length=255)),
                (
                    "role",
                    models.CharField(
                        choices=[("viewer", "Viewer"), ("operator", "Operator")], default="viewer", max_length=16
                    ),
                ),
                ("expires_at", models.DateTimeField(default=companion.access.models.usual_expiry, help_text="In UTC.")),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("created_by", models.CharField(editable=False, max_length=255)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("used_at", models.DateTimeField(editable=False, null=True, verbose_name="last used")),
                ("revoked_at", models.DateTimeField(editable=False, null=True)),
            ],
        ),
    ]
