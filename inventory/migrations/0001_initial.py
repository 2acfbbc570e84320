import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import inventory.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Device",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]",
                                "Control characters are not allowed.",
                                inverse_match=True,
                            )
                        ],
                    ),
                ),
                (
                    "platform",
                    models.CharField(
                        blank=True,
                        choices=inventory.models.platform_choices,
                        help_text="Left empty, it is detected at the first login.",
                        max_length=20,
                    ),
                ),
                ("description", models.TextField(blank=True, max_length=2000)),
                ("hostname", models.TextField(default="", editable=False)),
                ("model", models.TextField(default="", editable=False)),
                ("version", models.TextField(default="", editable=False)),
                ("serial", models.TextField(default="", editable=False)),
                ("read_at", models.DateTimeField(editable=False, null=True)),
                ("next_read_at", models.DateTimeField(db_index=True, editable=False, null=True)),
                ("error", models.TextField(default="", editable=False)),
                ("error_kind", models.CharField(default="", editable=False, max_length=20)),
            ],
            options={
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Fabric",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=100,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]",
                                "Control characters are not allowed.",
                                inverse_match=True,
                            )
                        ],
                    ),
                ),
                ("description", models.TextField(blank=True, max_length=2000)),
                (
                    "changes_enabled",
                    models.BooleanField(
                        default=False, help_text="While off, nothing is written to any device."
                    ),
                ),
                (
                    "second_approver",
                    models.BooleanField(
                        default=True, help_text="Somebody other than its author approves a change."
                    ),
                ),
                (
                    "soak_seconds",
                    models.PositiveIntegerField(
                        default=60,
                        help_text="How long drops and paths are watched after each wave.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                    ),
                ),
                (
                    "read_interval_seconds",
                    models.PositiveIntegerField(
                        default=300,
                        help_text="How often settings are read, to notice drift.",
                        validators=[
                            django.core.validators.MinValueValidator(10),
                            django.core.validators.MaxValueValidator(86400),
                        ],
                    ),
                ),
                (
                    "poll_interval_seconds",
                    models.PositiveIntegerField(
                        default=30,
                        help_text="How often counters are read.",
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                    ),
                ),
                ("active_change", models.BigIntegerField(editable=False, null=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Capture",
            fields=[
                (
                    "device",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="capture",
                        serialize=False,
                        to="inventory.device",
                    ),
                ),
                ("at", models.DateTimeField()),
                ("text", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="CurrentState",
            fields=[
                (
                    "device",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="current",
                        serialize=False,
                        to="inventory.device",
                    ),
                ),
                ("text", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Credential",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]",
                                "Control characters are not allowed.",
                                inverse_match=True,
                            )
                        ],
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        blank=True,
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]",
                                "Control characters are not allowed.",
                                inverse_match=True,
                            )
                        ],
                    ),
                ),
                ("secrets", models.TextField(editable=False)),
                ("rejections", models.PositiveIntegerField(default=0, editable=False)),
                ("proven", models.BooleanField(default=False, editable=False)),
                (
                    "stored_by",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "fabric",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="credentials",
                        to="inventory.fabric",
                    ),
                ),
            ],
            options={
                "ordering": ["name", "id"],
                "unique_together": {("fabric", "name")},
            },
        ),
        migrations.AddField(
            model_name="device",
            name="fabric",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="devices", to="inventory.fabric"
            ),
        ),
        migrations.CreateModel(
            name="Port",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("position", models.PositiveIntegerField(help_text="Its place in the device's own order.")),
                ("kind", models.CharField(max_length=12)),
                ("mac", models.TextField(blank=True, db_index=True)),
                ("present", models.BooleanField(default=True)),
                ("document", models.JSONField()),
                (
                    "device",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="ports",
                        to="inventory.device",
                    ),
                ),
            ],
            options={
                "ordering": ["device_id", "position"],
            },
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "observed",
                    models.BooleanField(
                        default=False, editable=False, help_text="Seen by LLDP, not just entered."
                    ),
                ),
                (
                    "fabric",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="inventory.fabric",
                    ),
                ),
                (
                    "a",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="link_as_a",
                        to="inventory.port",
                    ),
                ),
                (
                    "b",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="link_as_b",
                        to="inventory.port",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Profile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("version", models.PositiveIntegerField(default=1)),
                ("document", models.JSONField()),
                (
                    "fabric",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="profiles",
                        to="inventory.fabric",
                    ),
                ),
            ],
            options={
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Network",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("side", models.CharField(default="A", max_length=100)),
                (
                    "purpose",
                    models.CharField(
                        choices=[("host_attach", "Host attach"), ("clustering", "Clustering")],
                        default="host_attach",
                        max_length=20,
                    ),
                ),
                ("subnets", models.JSONField(blank=True, default=list)),
                (
                    "fabric",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="networks",
                        to="inventory.fabric",
                    ),
                ),
                ("ports", models.ManyToManyField(blank=True, related_name="networks", to="inventory.port")),
                (
                    "profile",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="networks",
                        to="inventory.profile",
                    ),
                ),
            ],
            options={
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("document", models.JSONField()),
                ("author", models.CharField(max_length=150)),
                ("change_id", models.BigIntegerField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "fabric",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="inventory.fabric",
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.CreateModel(
            name="StateRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fabric_id", models.BigIntegerField(db_index=True)),
                ("device_id", models.BigIntegerField()),
                ("device_name", models.CharField(max_length=100)),
                ("at", models.DateTimeField()),
                ("change_id", models.BigIntegerField(help_text="Empty unless a change did this.", null=True)),
                ("text", models.TextField()),
            ],
            options={
                "ordering": ["-at", "-id"],
                "indexes": [models.Index(fields=["device_id", "-at"], name="inventory_s_device__38dd7c_idx")],
            },
        ),
        migrations.CreateModel(
            name="Adapter",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("document", models.JSONField()),
                (
                    "device",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="adapters",
                        to="inventory.device",
                    ),
                ),
            ],
            options={
                "ordering": ["device_id", "id"],
                "unique_together": {("device", "name")},
            },
        ),
        migrations.CreateModel(
            name="Endpoint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("controller", models.PositiveSmallIntegerField(default=1, editable=False)),
                (
                    "protocol",
                    models.CharField(
                        choices=[
                            ("ssh", "SSH"),
                            ("winrm_https", "WinRM over HTTPS"),
                            ("winrm_http", "WinRM over HTTP, encrypted by NTLM"),
                            ("snmp", "SNMP"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "address",
                    models.CharField(
                        max_length=253,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9:]([A-Za-z0-9._:-]*[A-Za-z0-9])?\\Z",
                                "Enter a host name or an IP address, without a port.",
                            )
                        ],
                    ),
                ),
                (
                    "port",
                    models.PositiveIntegerField(
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(65535),
                        ]
                    ),
                ),
                (
                    "legacy_algorithms",
                    models.BooleanField(default=False, help_text="Allow SHA-1 in SSH, for this device only."),
                ),
                ("pin", models.CharField(default="", editable=False, max_length=200)),
                ("presented", models.CharField(default="", editable=False, max_length=200)),
                ("was_pinned", models.BooleanField(default=False, editable=False)),
                ("pin_limited_to", models.BigIntegerField(editable=False, null=True)),
                ("login_rejected", models.BooleanField(default=False, editable=False)),
                (
                    "credential",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="endpoints",
                        to="inventory.credential",
                    ),
                ),
                (
                    "device",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="endpoints",
                        to="inventory.device",
                    ),
                ),
            ],
            options={
                "ordering": ["controller", "id"],
                "unique_together": {("device", "controller")},
            },
        ),
        migrations.AlterUniqueTogether(
            name="device",
            unique_together={("fabric", "name")},
        ),
        migrations.AddIndex(
            model_name="port",
            index=models.Index(fields=["device", "position"], name="inventory_p_device__751a6b_idx"),
        ),
        migrations.AlterUniqueTogether(
            name="port",
            unique_together={("device", "name")},
        ),
        migrations.AlterUniqueTogether(
            name="profile",
            unique_together={("fabric", "name")},
        ),
        migrations.AlterUniqueTogether(
            name="network",
            unique_together={("fabric", "name")},
        ),
        migrations.AlterUniqueTogether(
            name="revision",
            unique_together={("fabric", "number")},
        ),
    ]
