import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import inventory.models.devices


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0002_planned_cables"),
    ]

    operations = [
        migrations.CreateModel(
            name="Import",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField(help_text="The names of the files.")),
                ("author", models.CharField(max_length=150)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("checking", "Checking"),
                            ("invalid", "Invalid"),
                            ("ready", "Ready"),
                            ("importing", "Importing"),
                            ("imported", "Imported"),
                            ("failed", "Failed"),
                        ],
                        default="checking",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("rows", models.PositiveIntegerField(default=0)),
                ("rows_checked", models.PositiveIntegerField(default=0)),
                (
                    "error",
                    models.TextField(
                        blank=True, help_text="Why nothing was imported, where no row is to blame."
                    ),
                ),
                ("counts", models.JSONField(default=dict)),
                ("notes", models.JSONField(default=list)),
                ("digest", models.CharField(blank=True, max_length=64)),
                (
                    "credential",
                    models.ForeignKey(
                        help_text="For devices that have an address and no credential.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="inventory.credential",
                    ),
                ),
                (
                    "fabric",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imports",
                        to="inventory.fabric",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="SearchText",
            fields=[
                (
                    "device",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="search_text",
                        serialize=False,
                        to="inventory.device",
                    ),
                ),
                ("text", models.TextField()),
            ],
        ),
        migrations.AddField(
            model_name="device",
            name="kind",
            field=models.CharField(
                blank=True,
                choices=[("switch", "Switch"), ("host", "Host"), ("target", "Target"), ("other", "Other")],
                default="",
                help_text="What an unmanaged device is.",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="device",
            name="managed",
            field=models.BooleanField(
                default=True, help_text="False for a plain record, which is never contacted, read or changed."
            ),
        ),
        migrations.AddField(
            model_name="device",
            name="noted_address",
            field=models.CharField(
                blank=True,
                default="",
                help_text="A management address with no credential. It is never contacted.",
                max_length=253,
                validators=[
                    django.core.validators.RegexValidator(
                        "\\A[A-Za-z0-9:]([A-Za-z0-9._:-]*[A-Za-z0-9])?\\Z",
                        "Enter a host name or an IP address, without a port.",
                    )
                ],
            ),
        ),
        migrations.AddField(
            model_name="device",
            name="rack",
            field=models.CharField(
                blank=True,
                default="",
                max_length=100,
                validators=[
                    django.core.validators.RegexValidator(
                        "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                    )
                ],
            ),
        ),
        migrations.AddField(
            model_name="device",
            name="site",
            field=models.CharField(
                blank=True,
                default="",
                max_length=100,
                validators=[
                    django.core.validators.RegexValidator(
                        "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                    )
                ],
            ),
        ),
        migrations.AddField(
            model_name="device",
            name="tags",
            field=models.JSONField(
                blank=True,
                default=list,
                encoder=inventory.models.devices.TagsEncoder,
                validators=[inventory.models.devices.valid_tags],
            ),
        ),
        migrations.AddField(
            model_name="port",
            name="entered",
            field=models.BooleanField(
                default=False, help_text="A person entered it, and the device has not reported it yet."
            ),
        ),
        migrations.AlterField(
            model_name="device",
            name="model",
            field=models.TextField(
                blank=True,
                default="",
                help_text="It can be entered until the device has been read.",
                validators=[
                    django.core.validators.RegexValidator(
                        "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                    )
                ],
            ),
        ),
        migrations.AlterField(
            model_name="device",
            name="serial",
            field=models.TextField(
                blank=True,
                default="",
                help_text="It can be entered until the device has been read.",
                validators=[
                    django.core.validators.RegexValidator(
                        "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                    )
                ],
            ),
        ),
        migrations.CreateModel(
            name="ImportContent",
            fields=[
                (
                    "upload",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="content",
                        serialize=False,
                        to="inventory.import",
                    ),
                ),
                ("files", models.TextField(blank=True)),
                ("tables", models.JSONField(default=list)),
                ("lines", models.JSONField(default=list)),
                ("user_id", models.BigIntegerField(null=True)),
                ("address", models.CharField(blank=True, max_length=45)),
            ],
        ),
    ]
