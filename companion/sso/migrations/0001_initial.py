from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Person",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("issuer", models.CharField(max_length=512)),
                ("subject", models.CharField(max_length=255)),
                ("name", models.CharField(max_length=255)),
                ("email", models.CharField(blank=True, max_length=255)),
                ("groups", models.JSONField(default=list, help_text="As of the last sign-in.")),
                ("signed_in_at", models.DateTimeField()),
                ("blocked_at", models.DateTimeField(null=True)),
                (
                    "generation",
                    models.PositiveIntegerField(default=0, help_text="A session from an earlier one has ended."),
                ),
            ],
            options={
                "verbose_name_plural": "people",
                "constraints": [models.UniqueConstraint(fields=("issuer", "subject"), name="one_person_for_a_subject")],
            },
        ),
    ]
